#include <gtest/gtest.h>

#include <bit>
#include <random>

#include "interpose/cpu/core_shares.h"
#include "interpose/cpu/time_split.h"
#include "virtualizer/host/shared_resource.h"

namespace vgrid {
namespace {

CoreClaim niced(int nice, const CoreSet& cores = {}) { return CoreClaim::of({.nice = nice}, cores, 0); }

CoreClaim in_real_time(int policy, int priority, int place = 0, const CoreSet& cores = {}) {
  return CoreClaim::of({.policy = policy, .real_time = priority}, cores, place);
}

using ThreadGroups = std::vector<std::pair<CoreClaim, int>>;

std::vector<double> core_rates(int cores, const ThreadGroups& threads) {
  std::vector<CoreShares::Group> groups;
  for (const auto& [claim, count] : threads) groups.push_back({&claim, count});
  CoreShares(cores).divide(groups);
  std::vector<double> rates;
  for (const auto& group : groups) rates.push_back(group.rate);
  return rates;
}

void expect_core_rates(int cores, const ThreadGroups& threads, const std::vector<double>& expected) {
  const std::vector<double> rates = core_rates(cores, threads);
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_NEAR(rates.at(i), expected[i], 1e-9) << "group " << i;
}

TEST(CoreShares, FollowTheKernelsWeights) {
  expect_core_rates(1, {{niced(0), 1}, {niced(19), 1}}, {1024. / 1039, 15. / 1039});
  const CoreClaim idle = CoreClaim::of({.policy = SCHED_IDLE, .nice = -20}, {}, 0);
  expect_core_rates(1, {{niced(19), 1}, {idle, 1}}, {15. / 18, 3. / 18});
  EXPECT_EQ(CoreClaim::of({.policy = SCHED_BATCH, .nice = 5}, {}, 7), niced(5));
}

TEST(CoreShares, NoThreadGetsMoreThanACore) {
  expect_core_rates(2, {{niced(-20), 1}, {niced(0), 4}}, {1, 0.25});
}

TEST(CoreShares, FreeThreadsAvoidACrowdedCore) {
  expect_core_rates(4, {{niced(0), 4}, {niced(0, {0}), 4}}, {0.75, 0.25});
}

TEST(CoreShares, OverlappingSetsPassLoadAlong) {
  expect_core_rates(3, {{niced(0, {0, 1}), 3}, {niced(0, {1, 2}), 2}}, {0.6, 0.6});
  expect_core_rates(3, {{niced(0, {0, 1}), 1}, {niced(0, {1, 2}), 1}, {niced(0, {0}), 1}}, {1, 1, 1});
}

TEST(CoreShares, RealTimeLeavesATwentiethOfAContestedCore) {
  expect_core_rates(1, {{in_real_time(SCHED_FIFO, 1), 1}, {niced(-20), 2}}, {0.95, 0.025});
  expect_core_rates(2, {{in_real_time(SCHED_FIFO, 1), 1}, {niced(0), 2}}, {1, 0.5});
  expect_core_rates(2, {{in_real_time(SCHED_RR, 1, 0, {0}), 1}, {niced(0, {0}), 1}, {niced(0), 1}},
                    {0.95, 0.05, 1});
}

TEST(CoreShares, FifoGoesByPriorityAndPlaceWhileRoundRobinShares) {
  expect_core_rates(2,
                    {{in_real_time(SCHED_FIFO, 1, 2), 1},
                     {in_real_time(SCHED_FIFO, 1, 1), 1},
                     {in_real_time(SCHED_FIFO, 2, 3), 1}},
                    {0, 1, 1});
  expect_core_rates(2, {{in_real_time(SCHED_RR, 5), 3}, {in_real_time(SCHED_FIFO, 4), 1}}, {2. / 3, 0});
}

// Rates are max-min fair exactly if they fit, and each thread with less than a core is the best served for
// its weight among those that fill some set of cores.
TEST(CoreShares, RandomCasesAreMaxMinFair) {
  constexpr int kCores = 5;
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    ThreadGroups threads;
    std::vector<unsigned> masks(2 + random() % 6);
    for (unsigned& mask : masks) {
      mask = 1 + random() % ((1 << kCores) - 1);
      CoreSet cores;
      for (int core = 0; core < kCores; ++core) {
        if (mask >> core & 1) cores.push_back(core);
      }
      const int nice = static_cast<int>(random() % 40) - 20;
      threads.emplace_back(niced(nice, cores), 1 + random() % 3);
    }
    const std::vector<double> rates = core_rates(kCores, threads);
    const auto level = [&](std::size_t i) { return rates[i] / threads[i].first.weight; };
    std::vector<bool> has_bottleneck(masks.size());
    for (unsigned set = 1; set < 1 << kCores; ++set) {
      double used = 0;
      double best = 0;
      for (std::size_t i = 0; i < masks.size(); ++i) {
        if (masks[i] & ~set) continue;
        used += rates[i] * threads[i].second;
        best = std::max(best, level(i));
      }
      ASSERT_LE(used, std::popcount(set) + 1e-8) << "round " << round;
      for (std::size_t i = 0; i < masks.size() && used > std::popcount(set) - 1e-8; ++i) {
        if (!(masks[i] & ~set) && level(i) > best * (1 - 1e-6)) has_bottleneck[i] = true;
      }
    }
    for (std::size_t i = 0; i < masks.size(); ++i)
      ASSERT_TRUE(rates[i] <= 1 && (has_bottleneck[i] || rates[i] > 1 - 1e-8)) << "round " << round;
  }
}

TEST(SharedResource, ANewClaimAppliesToTheRestOfTheWork) {
  EventQueue events;
  SharedResource cores(events, Owner{1}, 2);
  const auto endless = cores.use(Duration::max(), nullptr, niced(0, {0}));
  const auto work = cores.use(
      2s, [] {}, niced(0, {0}));
  events.skip_to(Instant(2s));
  work->set_claim(niced(0, {1}));
  EXPECT_EQ(work->done(), 1s);
  while (events.next_time() != kNever) events.run_next();
  EXPECT_EQ(events.now(), Instant(3s));
  EXPECT_EQ(endless->done(), 2s);
  EXPECT_EQ(cores.usage().busy, 4s);
}

TEST(SharedResource, WorkInManyTurnsTakesAsLongAsInOne) {
  EventQueue events;
  SharedResource cores(events, Owner{1}, 2);
  const std::array endless{cores.use(Duration::max(), nullptr, niced(0, {0})),
                           cores.use(Duration::max(), nullptr, niced(0, {1}))};
  std::unique_ptr<HostModel::Work> work;
  int turns = 0;
  std::function<void()> take_turn = [&] {
    if (turns++ < 100) work = cores.use(20ms, take_turn);
  };
  take_turn();
  while (events.next_time() != kNever) events.run_next();
  EXPECT_EQ(events.now(), Instant(3s));
  events.skip_to(Instant(4s));
  EXPECT_EQ(endless[0]->done(), 3s);
}

TEST(SharedResource, ACoreIsFreeOnlyWithinTheAffinity) {
  EventQueue events;
  SharedResource cores(events, Owner{1}, 2, 0.5);
  const auto pinned = cores.use(1s, nullptr, niced(0, {0}));
  EXPECT_EQ(cores.rate_of_free_server(niced(0, {0})), 0);
  EXPECT_EQ(cores.rate_of_free_server(niced(0, {1})), 0.5);
  EXPECT_EQ(cores.rate_of_free_server(niced(0)), 0.5);
}

TEST(SharedResource, NothingCountsAfterTheEnd) {
  EventQueue events;
  SharedResource cores(events, Owner{1}, 1);
  const std::array spins{cores.use(Duration::max(), nullptr), cores.use(Duration::max(), nullptr)};
  events.skip_to(Instant(24h));
  cores.end_at(Instant(3s));
  EXPECT_EQ(spins[0]->done(), 1500ms);
}

TEST(TimeSplit, NeitherPartGoesBack) {
  TimeSplit split;
  split.add_measured(1s, 10s);
  EXPECT_EQ(split.divide(10s, 0s, 0.5), (CpuTimes{5s, 5s}));
  EXPECT_EQ(split.divide(11s, 0s, 0.1), (CpuTimes{6s, 5s}));
  EXPECT_EQ(split.divide(12s, 0s, 0.9), (CpuTimes{6s, 6s}));
}

TEST(TimeSplit, TimeOutsideTurnsIsUserTime) {
  TimeSplit split;
  split.add_measured(2s, 2s);
  EXPECT_EQ(split.divide(100s, 1s, 0.5), (CpuTimes{98s, 2s}));
}

// Of 10 s, 6 s were the overhead of holding the process, 3 s its own code and 1 s its calls.
TEST(TimeSplit, OverheadIsNotSystemTime) {
  TimeSplit split;
  split.add_measured(4s, 8s);
  EXPECT_NEAR(split.kernel_part({10s, 20s, 6s}), 0.25, 1e-9);
  EXPECT_EQ(split.kernel_part({10s, 10s, 5s}), 0);
  EXPECT_EQ(split.kernel_part({1ms, 0s, 0s}), 0);
}

}  // namespace
}  // namespace vgrid
