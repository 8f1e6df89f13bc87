// Timers in virtual time: the one mechanism behind alarm, itimers, POSIX timers and timerfd.
#pragma once

#include <array>
#include <csignal>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>

#include "core/event_queue.h"
#include "interpose/cpu/clocks.h"

namespace vgrid {

class IntervalTimer;

/// What the timers of one host have in common.
class HostTimers {
 public:
  HostTimers(EventQueue& events, Owner owner, const Clocks& clocks)
      : events_(events), owner_(owner), clocks_(clocks) {}

  /// Call when the clocks have been changed.
  void follow_clocks(bool has_stepped);

 private:
  friend IntervalTimer;

  EventQueue& events_;
  Owner owner_;
  const Clocks& clocks_;
  /// A socket's stand-in can outlive its host, and so can a timerfd's.
  std::shared_ptr<std::list<IntervalTimer*>> all_ = std::make_shared<std::list<IntervalTimer*>>();
};

/// Counts the expiries of a one-shot or periodic timer on some clock. After `expired` has been called it
/// makes no event until `take`, so a fast timer that nobody attends to costs nothing.
class IntervalTimer {
 public:
  struct Setting {
    /// Until the next expiry; zero if the timer is off.
    Duration left{};
    Duration period{};
  };
  /// Reads a CPU clock. Null stands for the host's own clocks.
  using Clock = std::function<Duration()>;

  IntervalTimer(HostTimers& host, Clock cpu_clock, std::function<void()> expired);
  IntervalTimer(const IntervalTimer&) = delete;
  ~IntervalTimer() { all_->erase(place_); }

  /// Which of the host's clocks the next `set` is for. At first that is the monotonic one.
  void use_clock(clockid_t clock) { clock_ = clock; }
  Duration reading() const {
    return cpu_clock_ ? cpu_clock_() : host_.clocks_.read(clock_, host_.events_.now());
  }
  Setting get() const;
  /// `first` is a reading of the clock; unset turns the timer off.
  void set(std::optional<Duration> first, Duration period);
  /// The expiries since the last call.
  std::uint64_t take();

  /// A timer on a CPU clock has no event: call this whenever that clock has moved.
  void check();
  /// Until `expired` is due, in CPU time or else in virtual time.
  Duration slack() const;
  bool counts_cpu_time() const { return cpu_clock_ != nullptr; }
  /// Is called when the date is stepped.
  std::function<void()> on_step;

 private:
  friend HostTimers;
  void arm();

  HostTimers& host_;
  std::shared_ptr<std::list<IntervalTimer*>> all_ = host_.all_;
  std::list<IntervalTimer*>::iterator place_ = all_->insert(all_->end(), this);
  clockid_t clock_ = CLOCK_MONOTONIC;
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
