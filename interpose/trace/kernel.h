// The system calls by which vgrid controls and observes a traced thread. Unit tests replace them with a fake.
#pragma once

#include <csignal>
#include <cstdint>
#include <optional>

#include "core/units.h"
#include "interpose/trace/thread_status.h"

namespace vgrid {

/// Why a traced thread is no longer running.
struct Stop {
  enum class Kind {
    died,         ///< `value` is the wait status.
    vanished,     ///< It called exec and now has its leader's id.
    signal,       ///< `value` is the signal about to be delivered.
    interrupted,  ///< By `Tracee::interrupt`, or newly born.
    group_stop,
    forked,  ///< Also for a new thread.
    vforked,
    executed,
  };
  Kind kind;
  int value = 0;
};

class Kernel {
 public:
  /// The machine's own.
  static Kernel& real();
  virtual ~Kernel() = default;

  /// Returns -1 with errno set, as the system call does.
  virtual long ptrace(int request, pid_t tid, std::uint64_t address, const void* data) = 0;
  /// `options` are those of waitpid. Nothing if the thread is still running.
  virtual std::optional<Stop> wait(pid_t tid, int options) = 0;
  virtual ThreadStatus status(pid_t tid) = 0;
  /// A `thread` of 0 stands for the whole process. Without `info`, the signal is sent as by kill.
  virtual void send_signal(pid_t process, pid_t thread, int signal, const siginfo_t* info) = 0;
  /// The real CPU time that all threads of a process have had, or zero once it is gone.
  virtual Duration cpu_time(pid_t process) = 0;
};

}  // namespace vgrid
