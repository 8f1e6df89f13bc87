// One traced thread: the only place that calls ptrace to stop, resume or wait.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <optional>

#include "interpose/trace/guest_memory.h"
#include "interpose/trace/kernel.h"

namespace vgrid {

class Tracee {
 public:
  explicit Tracee(pid_t tid, Kernel& kernel = Kernel::real()) : tid_(tid), kernel_(&kernel) {}

  pid_t tid() const { return tid_; }
  GuestMemory memory() const { return GuestMemory(tid_); }
  ThreadStatus status() const { return kernel_->status(tid_); }

  /// Starts tracing the thread and all that it will start. They die if vgrid does.
  void seize() const;
  /// Makes the thread stop before it next runs its own code. Until then it has a signal pending, as far
  /// as the kernel's waits can tell.
  void interrupt() const;
  void resume(int signal = 0) const;
  /// It stops with SIGTRAP as it begins its next system call.
  void resume_until_call() const;
  /// Runs one instruction.
  Stop step() const;

  std::optional<Stop> poll() const;
  Stop wait() const;
  /// Waits until it stops. If it dies instead, that is left for `wait` or `poll` to find.
  std::optional<Stop> await_stop() const;
  /// Whether it has stopped or died, which is left to be found too.
  bool has_stopped() const;
  /// Waits for the thread's death, and returns its wait status.
  int reap() const;

  // For a stopped thread.
  pid_t new_child() const;
  siginfo_t signal_info() const;
  void set_signal_info(const siginfo_t& info) const;
  /// Whether an instruction has raised a signal that has not been reported yet.
  bool has_pending_fault() const;
  SignalSet blocked_signals() const;
  void block_signals(SignalSet signals) const;

  /// Its floating-point and vector registers as XSAVE lays them out, or only the first 512 bytes of that on a
  /// processor without it. `state` must be large enough, and is cut to their size.
  void read_vectors(std::string& state) const;
  void write_vectors(std::string_view state) const;
  /// A ptrace request. A thread that has just been killed refuses it, and its death is seen later.
  void request(int request, std::uint64_t address, const void* data) const;

 private:
  pid_t tid_;
  Kernel* kernel_;
};

}  // namespace vgrid
