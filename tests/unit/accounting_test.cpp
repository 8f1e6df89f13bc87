// What each CPU model charges.
#include <gtest/gtest.h>
#include <sys/syscall.h>

#include <numeric>

#include "interpose/cpu/fixed_accounting.h"
#include "interpose/cpu/measured_accounting.h"
#include "interpose/cpu/speed_samples.h"
#include "interpose/cpu/timer_ticks.h"

namespace vgrid {
namespace {

std::vector<Duration> fixed_costs(std::uint64_t seed) {
  FixedAccounting accounting(RandomStream(seed, "host"));
  std::vector<Duration> costs;
  for (int turn = 0; turn < 10000; ++turn) costs.push_back(accounting.charge({.cpu_time = turn * 1ms}).time);
  return costs;
}

TEST(FixedAccounting, ATurnCostsAboutAMicrosecondWhateverItDid) {
  const std::vector<Duration> costs = fixed_costs(1);
  EXPECT_EQ(std::ranges::min(costs), 950ns);
  EXPECT_EQ(std::ranges::max(costs), 1050ns);
  // Four standard deviations of the sum.
  EXPECT_NEAR(to_seconds(std::accumulate(costs.begin(), costs.end(), 0ns)), 10e-3, 12e-6);
  EXPECT_EQ(costs, fixed_costs(1));
  EXPECT_NE(costs, fixed_costs(2));
}

TEST(FixedAccounting, AComputationIsSwitchedOnlyOnceItWouldHaveOverrunSomething) {
  EXPECT_FALSE(FixedAccounting::must_switch({1s, true, true, 1ms}));
  EXPECT_TRUE(FixedAccounting::must_switch({6s, true, true, 1h}));
  EXPECT_FALSE(FixedAccounting::must_switch({6s, false, true, 10s}));
  EXPECT_TRUE(FixedAccounting::must_switch({10s, false, true, 10s}));
  EXPECT_TRUE(FixedAccounting::must_switch({61s, false, true, 1h}));
}

constexpr CallCosts kCosts{.clock = 20ns,
                           .call = 100ns,
                           .poll = 300ns,
                           .poll_descriptor = 10ns,
                           .sleep = 1us,
                           .wake = 2us,
                           .tcp_send = 4us,
                           .tcp_send_kib = 50ns,
                           .tcp_receive = 1us};

TEST(MeasuredAccounting, AGuestPaysForItsOwnWorkAndForItsCall) {
  MeasuredAccounting accounting(kCosts);
  const Charge charge = accounting.charge({.cpu_time = 107us, .overhead = 7us, .calls = 4us});
  EXPECT_EQ(std::tuple(charge.time, charge.system, charge.measured), std::tuple(104us, 4us, 100us));
  EXPECT_EQ(accounting.charge({.cpu_time = 30us, .overhead = 7us, .calls = 4us, .is_empty = true}).time, 4us);
  EXPECT_GT(accounting.charge({.cpu_time = 5us, .overhead = 7us}).time, 0ns);
}

TEST(MeasuredAccounting, AShortTurnIsUncertainAndALongOneIsNot) {
  MeasuredAccounting accounting(kCosts);
  const auto share = [&](Duration own, double disturbance = 0) {
    const Charge charge =
        accounting.charge({.cpu_time = own + 8us, .overhead = 8us, .disturbance = disturbance});
    return to_seconds(charge.uncertain.total()) / to_seconds(charge.time);
  };
  EXPECT_GT(share(2us), 0.5);
  EXPECT_LT(share(1ms), 0.01);
  EXPECT_NEAR(share(1ms, 0.2), 0.2, 0.01);
}

TEST(MeasuredAccounting, ACallCostsABaseAndSomethingForEachUnit) {
  const MeasuredAccounting accounting(kCosts);
  EXPECT_EQ(accounting.cost_of_call({SYS_gettimeofday}), 20ns);
  EXPECT_EQ(accounting.cost_of_call({.number = SYS_poll, .descriptors = 11, .has_slept = true}), 1400ns);
  EXPECT_EQ(accounting.cost_of_call({.number = SYS_writev, .socket_bytes = 10240, .sends = true}), 4500ns);
  EXPECT_EQ(accounting.cost_of_call({.number = SYS_futex, .woken = 3}), 6100ns);
}

TEST(MeasuredAccounting, ASliceGrowsWithTheComputationAndEndsForATimer) {
  const MeasuredAccounting accounting(kCosts);
  EXPECT_EQ(accounting.slice({0s, 100us}), 100us);
  EXPECT_EQ(accounting.slice({64ms, 100us}), 1ms);
  EXPECT_EQ(accounting.slice({1h}), 20ms);
  EXPECT_EQ(accounting.slice({1h, std::nullopt, 300us}), 300us);
}

TEST(MeasuredAccounting, TheSlowestOfManyThreadsIsMoreUncertain) {
  MeasuredAccounting accounting(kCosts);
  const auto doubt = [&](int threads) {
    return accounting.charge({.cpu_time = 28us, .overhead = 8us, .threads_meeting = threads})
        .uncertain.short_turns;
  };
  EXPECT_EQ(std::tuple(doubt(2), doubt(64)), std::tuple(2us, 12us));
}

TEST(TimerTicks, OnlyPeriodicGapsAreTakenOff) {
  std::vector<TimerTicks::Gap> gaps{{1234us, 50us}, {51'777us, 50us}};
  for (Duration start = 500us; start < 80ms; start += 4ms) gaps.push_back({start, 30us});
  for (Duration start = 2900us; start < 80ms; start += 10ms) gaps.push_back({start, 40us});
  const TimerTicks ticks(gaps, 80ms);
  EXPECT_EQ(ticks.cost_between(80'400us, 80'600us), 30us);
  EXPECT_EQ(ticks.cost_between(80'600us, 82'800us), 0us);
  EXPECT_EQ(ticks.cost_between(80ms, 100ms), 5 * 30us + 2 * 40us);
  EXPECT_NEAR(ticks.even_share(), 230.0 / (20'000 - 230), 1e-9);
}

TEST(SpeedSamples, RareDelaysCountOnlyAmongManyThreads) {
  int probes = 0;
  SpeedSamples samples([&] { return ++probes % 10 == 0 ? 200us : 100us; });
  for (Duration time{}; time < 100s; time += 1s) samples.spread(time, 1);
  EXPECT_EQ(samples.spread(0s, 1), 0);
  EXPECT_EQ(samples.spread(0s, 64), 0.5);
}

}  // namespace
}  // namespace vgrid
