// The surroundings of a real guest thread.
#pragma once

#include <memory>

#include "interpose/busywait/surroundings.h"
#include "interpose/call.h"
#include "interpose/cpu/accounting.h"

namespace vgrid::busywait {

/// The length of a sleep that is short enough for a polling loop to take in each round.
std::optional<Duration> nap_of(const Call& call);

/// Whether a real call has ended as one of those that IdleCalls answers.
bool was_idle(const Call& call, const Outcome& outcome);

class GuestSurroundings : public Surroundings {
 public:
  GuestSurroundings(GuestHost& host, Thread& thread);

  /// Keeps the descriptors that have been polled.
  std::unique_ptr<Call>& borrower() { return borrower_; }
  /// The thread has run this much since the present time.
  void set_lead(double cost);
  void let_waits_time_out() { do_waits_time_out_ = true; }

  Instant now() const override { return now_; }
  Duration epoch_of(clockid_t clock) const override;
  bool is_idle(int fd, short events) override;
  bool is_nonblocking_socket(int fd, int flags) override;
  double cost_of(const InstructionCounts& counts) const override;
  double cost_of_call(int number, std::size_t descriptors) const override;
  double pace() const override { return pace_; }
  bool do_waits_time_out() const override { return do_waits_time_out_; }

 private:
  std::unique_ptr<Call> borrower_;
  const CpuAccounting& accounting_;
  Instant now_;
  double pace_;
  bool do_waits_time_out_ = false;
};

}  // namespace vgrid::busywait
