// Timers in virtual time: the one mechanism behind alarm, itimers, POSIX timers and timerfd.
#pragma once

#include <array>
#include <csignal>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "core/event_queue.h"

namespace vgrid {

/// Counts the expiries of a one-shot or periodic timer on some clock. After `expired` has been called it
/// makes no event until `take`, so a fast timer that nobody attends to costs nothing.
class IntervalTimer {
 public:
  struct Setting {
    /// Until the next expiry; zero if the timer is off.
    Duration left{};
    Duration period{};
  };
  /// Reads the clock. Null stands for virtual time itself.
  using Clock = std::function<Duration()>;

  IntervalTimer(EventQueue& events, Owner owner, Clock cpu_clock, std::function<void()> expired)
      : events_(events),
        event_(events, owner),
        cpu_clock_(std::move(cpu_clock)),
        expired_(std::move(expired)) {}

  Duration reading() const { return cpu_clock_ ? cpu_clock_() : events_.now().time_since_epoch(); }
  Setting get() const;
  /// `first` is a reading of the clock; unset turns the timer off.
  void set(std::optional<Duration> first, Duration period);
  /// The expiries since the last call.
  std::uint64_t take();

  /// A timer on a CPU clock has no event: call this whenever that clock has moved.
  void check();
  /// How far its clock can move before `expired` is due.
  Duration slack() const { return next_ && !announced_ ? *next_ - reading() : Duration::max(); }
  bool counts_cpu_time() const { return cpu_clock_ != nullptr; }

 private:
  void arm();

  EventQueue& events_;
  Timer event_;
  Clock cpu_clock_;
  std::function<void()> expired_;
  std::optional<Duration> next_;
  Duration period_{};
  bool announced_ = false;
};

/// A timer that sends its process a signal.
struct SignalTimer {
  std::unique_ptr<IntervalTimer> timer;
  clockid_t clock = CLOCK_MONOTONIC;
  /// Zero for none.
  int signal = 0;
  sigval value{};
  /// The real id of the one thread to signal, if any.
  pid_t thread = 0;
  /// Its signal has been sent and not yet taken.
  bool queued = false;
  int overrun = 0;
};

struct ProcessTimers {
  static constexpr int kCpuLimit = -4;

  /// By id. The three itimers have the ids -1 - ITIMER_x. They and the timer of RLIMIT_CPU outlast exec.
  std::map<int, SignalTimer> by_id;
  int next_id = 0;

  void check_cpu_timers();
  /// The least `slack` of the timers on CPU clocks, or of the others.
  Duration least_slack(bool of_cpu_timers) const;
  /// The process has taken `signal`, so the timer that sent it can count on. Returns that timer's id.
  std::optional<int> signal_taken(const siginfo_t& signal);
};

}  // namespace vgrid
