// Finds out whom a signal has reached.
//
// Signals are the kernel's. But a held thread does not wake for one, so whatever may have sent a signal
// stirs the processes that it could have reached, and their pending sets are read before time moves.
#pragma once

#include <map>
#include <memory>

#include "interpose/process.h"

namespace vgrid {

class Signals {
 public:
  explicit Signals(GuestHost& host) : host_(host) {}

  void stir(const std::shared_ptr<Process>& process);
  void stir_all();
  /// The kernel signals this process by itself when its descriptors become ready, as with O_ASYNC.
  void stir_always(const std::shared_ptr<Process>& process) { always_[process->guest_pid] = process; }
  /// Wakes the threads of such processes that have a new signal.
  void notice_async();
  /// Reaps the killed, resumes the continued, and wakes the waiting threads that have a signal.
  void settle();

  /// `thread` is a real id, or 0 for the whole process. Without `info`, the signal is a plain one.
  void send(const std::shared_ptr<Process>& process, pid_t thread, int signal,
            const siginfo_t* info = nullptr);

  /// A thread has taken a signal. Returns whether `info` had to be corrected.
  static bool taken(Process& process, siginfo_t& info);

  /// Whether a signal would end the wait of this thread's call.
  static bool would_interrupt(Thread& thread);
  /// Whether the thread must pass through signal delivery when it is released.
  bool must_take_signal(Thread& thread) const;

 private:
  void inspect(const std::shared_ptr<Process>& process);

  GuestHost& host_;
  /// By guest pid, so that the order is the same in every run.
  std::map<pid_t, std::weak_ptr<Process>> stirred_;
  std::map<pid_t, std::weak_ptr<Process>> always_;
};

}  // namespace vgrid
