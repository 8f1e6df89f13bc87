// A host's clocks under drift, and the corrections of adjtimex.
#include <gtest/gtest.h>

#include "core/call_error.h"
#include "interpose/cpu/clock_discipline.h"
#include "interpose/cpu/clocks.h"

namespace vgrid {
namespace {

TEST(Clocks, WhenIsTheFirstTimeOfAReading) {
  for (const double drift : {-0.1, -50e-6, 50e-6, 0.1}) {
    Clocks clocks{Date(1000h)};
    clocks.set_drift(Instant(1s), drift);
    for (const Duration span : {1ns, 999'999'937ns, Duration(100 * 24h)}) {
      const Duration reading = clocks.date(Instant(1s)) + span;
      const Instant time = clocks.when(CLOCK_REALTIME, reading);
      EXPECT_GE(clocks.date(time), reading);
      EXPECT_LT(clocks.date(time - 1ns), reading);
    }
  }
}

TEST(Clocks, ACorrectionLeavesTheRawClockAndARebootTheDate) {
  Clocks clocks{Date(1000h)};
  clocks.set_drift(Instant(), 0.25);
  clocks.set_correction(Instant(), -0.2);
  clocks.step(Instant(), 30s);
  EXPECT_EQ(clocks.read(CLOCK_MONOTONIC_RAW, Instant(4s)), Clocks::kUptimeAtStart + 5s);
  EXPECT_EQ(clocks.uptime(Instant(4s)), Clocks::kUptimeAtStart + 4s);
  clocks.reboot(Instant(4s));
  EXPECT_EQ(clocks.date(Instant(8s)), 1000h + 30s + 4s + 5s);
}

TEST(ClockDiscipline, TickAndFrequencyAddUp) {
  ClockDiscipline discipline;
  timex request{.modes = ADJ_TICK | ADJ_FREQUENCY, .freq = -900L << 16, .tick = 10'010};
  discipline.adjust(request, 0s);
  EXPECT_NEAR(discipline.correction(), 1000e-6 - 500e-6, 1e-12);
  request = {.modes = ADJ_TICK, .tick = 11'001};
  EXPECT_THROW(discipline.adjust(request, 0s), CallError);
}

// With the time constant 0, each second takes a quarter of what is left.
TEST(ClockDiscipline, TheLoopSlewsItsWholeOffset) {
  ClockDiscipline discipline;
  timex request{
      .modes = ADJ_STATUS | ADJ_NANO | ADJ_TIMECONST | ADJ_OFFSET, .offset = 4'000'000, .status = STA_PLL};
  discipline.adjust(request, 0s);
  discipline.begin_second();
  EXPECT_DOUBLE_EQ(discipline.correction(), 1e-3);
  double slewed = 0;
  for (; discipline.is_slewing(); discipline.begin_second()) slewed += discipline.correction();
  EXPECT_NEAR(slewed, 4e-3, 1e-12);
}

}  // namespace
}  // namespace vgrid
