// Tells the loop emulator about a real guest thread's host: its clocks, its descriptors and what things cost.
#pragma once

#include <memory>

#include "interpose/busywait/environment.h"
#include "interpose/cpu/accounting.h"
#include "interpose/task/call.h"
#include "interpose/task/host_context.h"

namespace vgrid::busywait {

/// The length of a sleep that is short enough for a polling loop to take in each iteration.
std::optional<Duration> nap_of(const Call& call);

/// Whether a real call has ended as one of those that IdleCalls answers.
bool was_idle(const Call& call, const Outcome& outcome);

class GuestEnvironment : public Environment {
 public:
  GuestEnvironment(HostContext& host, Thread& thread);

  /// Keeps the descriptors that have been polled.
  std::unique_ptr<Call>& borrower() { return borrower_; }
  /// The thread is ahead of the present virtual time, by `cost` nanoseconds of the machine's core.
  void set_lead(double cost);
  void set_lag(Duration lag) { lag_ = lag; }
  void let_waits_time_out() { do_waits_time_out_ = true; }

  Instant now() const override { return now_; }
  Duration lag() const override { return lag_; }
  Duration epoch_of(clockid_t clock) const override;
  bool are_idle(std::span<const pollfd> requests) override;
  bool is_nonblocking_socket(int fd, int flags) override;
  double cost_of(const InstructionCounts& counts) const override;
  double cost_of_call(int number, std::size_t descriptors) const override;
  double pace() const override { return pace_; }
  bool do_waits_time_out() const override { return do_waits_time_out_; }

 private:
  std::unique_ptr<Call> borrower_;
  const CpuAccounting& accounting_;
  Instant now_;
  Duration lag_{};
  double pace_;
  bool do_waits_time_out_ = false;
};

}  // namespace vgrid::busywait
