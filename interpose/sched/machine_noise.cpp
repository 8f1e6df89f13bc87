#include "interpose/sched/machine_noise.h"

#include <utility>

#include "core/machine.h"
#include "core/timing.h"
#include "interpose/trace/tracee_waiter.h"

namespace vgrid {
namespace {

// The fixed work that SpeedSamples times. Two chains of multiplications leave the core partly idle, as most
// programs do, and so a busy neighbour slows them about as much.
void run_probe() {
  constexpr int kSteps = 40'000;
  std::uint64_t one = 1;
  std::uint64_t other = 2;
  for (int i = 0; i < kSteps; ++i) asm volatile("imul %0, %0; imul %1, %1" : "+r"(one), "+r"(other));
}

std::vector<TimerTicks::Gap> gaps_until(Duration end) {
  constexpr Duration kShortestGap = 3us;
  constexpr std::size_t kMostGaps = 512;
  std::vector<TimerTicks::Gap> gaps;
  for (Duration last = RealClock::now().time_since_epoch(); last < end && gaps.size() < kMostGaps;) {
    const Duration now = RealClock::now().time_since_epoch();
    if (now - last > kShortestGap) gaps.push_back({last, now - last});
    last = now;
  }
  return gaps;
}

}  // namespace

MachineNoise::MachineNoise()
    : speed_([this] {
        const auto start = RealClock::now();
        const Duration before = own_cpu_time();
        run_probe();
        const Duration time = own_cpu_time() - before;
        const bool has_tick =
            ticks_.cost_between(start.time_since_epoch(), RealClock::now().time_since_epoch()) > 0s;
        return has_tick ? std::nullopt : std::optional(time);
      }) {}

void MachineNoise::follow_ticks() {
  // Ticks with a long period take longer to find, which only a run with many contested turns repays.
  constexpr std::int64_t kTurnsBeforeSearch = 64;
  constexpr std::int64_t kTurnsBeforeLongSearch = 1024;
  if (++contested_turns_ == kTurnsBeforeSearch || contested_turns_ == kTurnsBeforeLongSearch) {
    const Duration span = contested_turns_ == kTurnsBeforeSearch ? 25ms : 80ms;
    ticks_ = TimerTicks(gaps_until(RealClock::now().time_since_epoch() + span), span);
  } else if (const auto check = ticks_.due_check(RealClock::now().time_since_epoch())) {
    ticks_.note(*check, gaps_until(check->until));
  }
}

Duration MachineNoise::tick_correction(RealClock::time_point start,
                                       std::optional<RealClock::time_point> ended, Duration cpu_time,
                                       Duration overhead) const {
  constexpr Duration kLongTurn = 4ms;
  if (ticks_.even_share() == 0 || cpu_time > kLongTurn || !ticks_.is_current(start.time_since_epoch()))
    return {};
  const Duration own = cpu_time - overhead;
  const auto end = ended ? *ended : RealClock::now();
  Duration ticks = ticks_.cost_between(start.time_since_epoch(), end.time_since_epoch());
  // A tick may also have fallen while the worker or another program had the core. Without one, that part of
  // the real time is about as long as the overhead.
  const Duration elsewhere = end - start - cpu_time - 2 * overhead;
  if (elsewhere > ticks / 3) ticks = std::max(ticks - 2 * elsewhere, 0ns);
  ticks = std::min(ticks, std::max(own, 0ns));
  return ticks - scaled(std::max(own - ticks, 0ns), ticks_.even_share());
}

std::pair<Duration, Duration> MachineNoise::cold_start(const Tracee& thread, pid_t process,
                                                       bool can_be_timed) {
  constexpr int kTurnsBetweenSamples = 24;
  constexpr std::size_t kSamples = 15;
  if (std::exchange(last_thread_, thread.tid()) == thread.tid()) return {};
  if (++cold_turns_ < kTurnsBetweenSamples || !can_be_timed) return {cold_start_, {}};
  cold_turns_ = 0;
  const auto time_stop = [&] {
    const Duration before = Kernel::real().cpu_time(process);
    thread.interrupt();
    thread.resume();
    thread.await_stop();
    return Kernel::real().cpu_time(process) - before;
  };
  const Duration cold = time_stop();
  if (cold_samples_.size() == kSamples) cold_samples_.erase(cold_samples_.begin());
  const Duration warm = time_stop();
  cold_samples_.push_back(cold - warm);
  cold_start_ = std::max(median_of(cold_samples_), 0ns);
  return {{}, cold + warm};
}

}  // namespace vgrid
