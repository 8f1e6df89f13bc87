#include "interpose/cpu/timer_ticks.h"

#include <algorithm>
#include <array>

namespace vgrid {
namespace {

constexpr Duration kJitter = 15us;
/// A longer gap is the turn of another program.
constexpr Duration kLongestTick = 150us;

}  // namespace

TimerTicks::TimerTicks(std::vector<Gap> gaps, Duration span) {
  std::erase_if(gaps, [](const Gap& gap) { return gap.length > kLongestTick; });
  // Linux is built for 1000, 300, 250 or 100 Hz. Each rate may be the machine's, its hypervisor's, or a
  // daemon's.
  constexpr std::array<Duration, 8> kPeriods{1ms, 1ms, 3'333'333ns, 4ms, 4ms, 10ms, 10ms, 10ms};
  for (const Duration period : kPeriods) {
    Timer best{period, {}};
    for (const Gap& first : gaps) {
      Timer timer{period, first.start};
      for (const Gap& gap : gaps) {
        if (timer.distance(gap.start) < kJitter) timer.add(gap);
      }
      if (timer.lengths.size() > best.lengths.size()) best = timer;
    }
    if (std::ssize(best.lengths) < std::max(span / period * 2 / 3, 4L)) continue;
    std::erase_if(gaps, [&](const Gap& gap) { return best.distance(gap.start) < kJitter; });
    timers_.push_back(best);
  }
}

// A tick's cost is the upper quartile of its lengths. To take off more than the mean leaves the sum as it is,
// since the even share grows by as much. But what is left of a tick is then less likely to decide which
// thread is last at a barrier.
void TimerTicks::Timer::add(const Gap& gap) {
  constexpr std::size_t kMostLengths = 32;
  if (lengths.size() == kMostLengths) lengths.erase(lengths.begin());
  lengths.push_back(gap.length);
  std::vector<Duration> sorted = lengths;
  std::ranges::sort(sorted);
  cost = sorted[(sorted.size() - 1) * 3 / 4];
  last = checked = gap.start;
  misses = 0;
}

Duration TimerTicks::Timer::slack(Duration now) const {
  constexpr int kPartsPerDrift = 10'000;
  return std::min(kJitter + (now - last) / kPartsPerDrift, period / 2);
}

Duration TimerTicks::Timer::distance(Duration time) const {
  const Duration since = std::chrono::abs(time - last) % period;
  return std::min(since, period - since);
}

Duration TimerTicks::cost_between(Duration from, Duration to) const {
  Duration cost{};
  for (const Timer& timer : timers_) {
    const auto count_until = [&](Duration time) { return (time - timer.last + timer.period) / timer.period; };
    if (!timer.is_lost()) cost += timer.cost * (count_until(to) - count_until(from));
  }
  return cost;
}

bool TimerTicks::is_current(Duration now) const {
  return std::ranges::all_of(
      timers_, [&](const Timer& timer) { return timer.is_lost() || now - timer.checked < 500ms; });
}

double TimerTicks::even_share() const {
  double share = 0;
  for (const Timer& timer : timers_)
    share += timer.is_lost() ? 0 : to_seconds(timer.cost) / to_seconds(timer.period);
  return share / (1 - share);
}

std::optional<TimerTicks::Check> TimerTicks::due_check(Duration now) const {
  constexpr Duration kBetweenChecks = 50ms;
  constexpr Duration kShortWait = 100us;
  for (std::size_t i = 0; i < timers_.size(); ++i) {
    const Timer& timer = timers_[i];
    const Duration unchecked = now - timer.checked;
    if (unchecked < (timer.is_lost() ? 20 : 1) * kBetweenChecks) continue;
    const Duration slack = timer.slack(now);
    const Duration wait = timer.period - (now + slack - timer.last) % timer.period;
    if (wait < kShortWait || unchecked > 6 * kBetweenChecks) return Check{i, now + wait + 2 * slack};
  }
  return std::nullopt;
}

void TimerTicks::note(const Check& check, std::span<const Gap> gaps) {
  Timer& timer = timers_[check.timer];
  const Gap* best = nullptr;
  for (const Gap& gap : gaps) {
    const bool fits = timer.distance(gap.start) <= timer.slack(gap.start) && gap.length > timer.cost / 3 &&
                      gap.length <= kLongestTick;
    if (fits && (!best || timer.distance(gap.start) < timer.distance(best->start))) best = &gap;
  }
  timer.checked = check.until;
  ++timer.misses;
  if (best) timer.add(*best);
}

}  // namespace vgrid
