// The system calls that a waiting loop may make: those that read the clock, yield, nap, or find nothing to
// do.
#pragma once

#include <poll.h>

#include "interpose/call.h"
#include "interpose/rehearsal/processor.h"

namespace vgrid::rehearsal {

/// The length of a sleep that is short enough for a polling loop to take in each round.
std::optional<Duration> nap_of(const Call& call);

/// Whether a real call has ended as one of these does.
bool was_idle(const Call& call, const Outcome& outcome);

/// Answers them in a rehearsal, as the handlers would. Anything else is a Halt.
class IdleCalls {
 public:
  /// `borrower` keeps the descriptors that are polled. The clock starts at `now`.
  IdleCalls(Call& borrower, Processor& processor, ShadowMemory& memory, Instant now)
      : borrower_(borrower), processor_(processor), memory_(memory), now_(now) {}

  void answer(Processor::Need need);

  bool has_read_the_clock() const { return has_read_the_clock_; }
  /// The naps since the last time that this was asked.
  Duration take_napped() { return std::exchange(napped_, {}); }
  const std::vector<pollfd>& polled() const { return polled_; }

 private:
  Word system_call();
  std::uint64_t argument(std::size_t index);
  Instant read_clock();
  void store_time(std::uint64_t address, Duration time, Duration unit);
  Duration load_span(std::uint64_t address);

  void expect_nothing(int fd, short events);
  void poll(std::uint64_t list, std::uint64_t count);
  void select();
  Word receive(int flags);

  Call& borrower_;
  Processor& processor_;
  ShadowMemory& memory_;
  Instant now_;
  Duration napped_{};
  bool has_read_the_clock_ = false;
  std::vector<pollfd> polled_;
};

}  // namespace vgrid::rehearsal
