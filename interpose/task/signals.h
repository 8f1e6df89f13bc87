// Finds out whom a signal has reached.
//
// The kernel sends and delivers signals. But a thread that vgrid holds does not wake for one. So whatever may
// have sent a signal marks the processes that it could have reached, and `settle` reads their pending sets
// from /proc before time moves.
#pragma once

#include <map>
#include <memory>

#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"

namespace vgrid {

class Signals {
 public:
  /// Is given the processes that a signal has killed.
  using Reaper = std::function<void(const std::vector<std::shared_ptr<Process>>&)>;

  Signals(HostContext& host, const ProcessTable& processes, Reaper reap)
      : host_(host), processes_(processes), reap_(std::move(reap)) {}

  void mark_pending(const std::shared_ptr<Process>& process);
  void mark_all_pending();
  /// The kernel signals this process by itself when its descriptors become ready, as with O_ASYNC.
  void watch_async(const std::shared_ptr<Process>& process) { always_[process->guest_pid] = process; }
  /// Wakes the threads of such processes that have a new signal.
  void check_async();
  /// Reaps the killed, resumes the continued, and wakes the waiting threads that have a signal.
  void settle();

  /// `thread` is a real id, or 0 for the whole process. Without `info`, the signal is a plain one.
  void send(const std::shared_ptr<Process>& process, pid_t thread, int signal,
            const siginfo_t* info = nullptr);

  /// A thread has taken a signal. Returns whether `info` had to be corrected.
  static bool taken(HostContext& host, Process& process, siginfo_t& info);

  /// Whether a signal would end the wait of this thread's call.
  static bool would_interrupt(Thread& thread);
  /// Whether the thread must pass through signal delivery when it is released.
  bool must_take_signal(Thread& thread) const;

  /// Terminals send signals of their own, so once one is in use, more events must mark every process.
  bool uses_terminals = false;

 private:
  void inspect(const std::shared_ptr<Process>& process);

  HostContext& host_;
  const ProcessTable& processes_;
  Reaper reap_;
  /// By guest pid, so that the order is the same in every run.
  std::map<pid_t, std::weak_ptr<Process>> marked_;
  std::map<pid_t, std::weak_ptr<Process>> always_;
};

}  // namespace vgrid
