#include "interpose/task/timers.h"

#include <algorithm>
#include <climits>

namespace vgrid {

void HostTimers::follow_clocks(bool has_stepped) {
  for (IntervalTimer* timer : *all_) {
    if (!timer->announced_) timer->arm();
    if (has_stepped && timer->on_step) timer->on_step();
  }
}

IntervalTimer::IntervalTimer(HostTimers& host, Clock cpu_clock, std::function<void()> expired)
    : host_(host),
      event_(host.events_, host.owner_),
      cpu_clock_(std::move(cpu_clock)),
      expired_(std::move(expired)) {}

Duration IntervalTimer::slack() const {
  if (!next_ || announced_) return Duration::max();
  return cpu_clock_ ? *next_ - reading() : host_.clocks_.when(clock_, *next_) - host_.events_.now();
}

IntervalTimer::Setting IntervalTimer::get() const {
  if (!next_) return {{}, period_};
  const Duration now = reading();
  if (*next_ > now) return {*next_ - now, period_};
  return {period_ > 0s ? period_ - (now - *next_) % period_ : Duration(), period_};
}

void IntervalTimer::set(std::optional<Duration> first, Duration period) {
  next_ = first;
  period_ = period;
  arm();
}

std::uint64_t IntervalTimer::take() {
  const Duration now = reading();
  if (!next_ || *next_ > now) return 0;
  std::int64_t count = 1;
  if (period_ > 0s) {
    count += (now - *next_) / period_;
    next_ = later(Instant(*next_ + (count - 1) * period_), period_).time_since_epoch();
  } else {
    next_.reset();
  }
  arm();
  return count;
}

void IntervalTimer::arm() {
  announced_ = false;
  event_.set(next_ && !cpu_clock_ ? host_.clocks_.when(clock_, *next_) : kNever, [this] { check(); });
}

void IntervalTimer::check() {
  if (slack() > 0s) return;
  announced_ = true;
  // The signal may be fatal to the process that owns this timer.
  const auto expired = expired_;
  expired();
}

void ProcessTimers::check_cpu_timers() {
  for (auto entry = by_id.begin(); entry != by_id.end();) {
    const int id = entry->first;
    if (entry->second.timer->counts_cpu_time()) entry->second.timer->check();
    entry = by_id.upper_bound(id);
  }
}

Duration ProcessTimers::least_slack(bool of_cpu_timers) const {
  Duration least = Duration::max();
  for (const auto& [id, entry] : by_id) {
    if (entry.timer->counts_cpu_time() == of_cpu_timers) least = std::min(least, entry.timer->slack());
  }
  return least;
}

std::optional<int> ProcessTimers::signal_taken(const siginfo_t& signal) {
  std::optional<int> sender;
  for (auto& [id, entry] : by_id) {
    // Ordinary signals merge, so any of that number stands for the timer's. Real-time ones queue.
    const bool own = signal.si_code == SI_TIMER && signal.si_timerid == id;
    if (!entry.queued || entry.signal != signal.si_signo ||
        (entry.signal >= __SIGRTMIN && signal.si_code == SI_TIMER && !own))
      continue;
    entry.queued = false;
    entry.overrun = static_cast<int>(std::clamp<std::uint64_t>(entry.timer->take(), 1, INT_MAX) - 1);
    if (own) sender = id;
  }
  return sender;
}

}  // namespace vgrid
