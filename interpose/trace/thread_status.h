// What /proc says of a thread.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <cstdint>

namespace vgrid {

/// Bit n-1 stands for signal n, as in the kernel.
using SignalSet = std::uint64_t;

constexpr SignalSet signal_bit(int signal) { return SignalSet{1} << (signal - 1); }

struct ThreadStatus {
  /// As `ps` shows it; 'X' if the thread is gone.
  char state = 'X';
  pid_t process = 0;
  pid_t parent = 0;
  /// The id by which it uses files, which is nearly always the effective one.
  uid_t user = 0;
  /// The thread's id in its host's namespace.
  pid_t guest_id = 0;
  /// Whether it is in a PID namespace that a guest has made, and so knows threads by other ids.
  bool is_nested = false;
  SignalSet pending = 0;
  SignalSet shared_pending = 0;
  SignalSet blocked = 0;
  SignalSet ignored = 0;
  SignalSet caught = 0;

  static ThreadStatus of(pid_t tid);

  bool is_dead() const { return state == 'Z' || state == 'X'; }
  SignalSet all_pending() const { return pending | shared_pending; }
  /// Signals that Linux would have thrown away, had the thread not been traced.
  SignalSet without_effect() const {
    constexpr SignalSet kIgnoredByDefault =
        signal_bit(SIGCHLD) | signal_bit(SIGURG) | signal_bit(SIGWINCH) | signal_bit(SIGCONT);
    return ignored | (kIgnoredByDefault & ~caught);
  }
  /// Signals that end the process.
  SignalSet fatal() const {
    constexpr SignalSet kStopping =
        signal_bit(SIGSTOP) | signal_bit(SIGTSTP) | signal_bit(SIGTTIN) | signal_bit(SIGTTOU);
    return ~(without_effect() | caught | kStopping);
  }
};

/// The state 'S' alone can be a thread that is preempted on its way to sleep, or one that will not sleep.
bool is_asleep_in_kernel(pid_t tid);

}  // namespace vgrid
