// The order in which services stop, and what tells of a livelock or a deadlock.
#include <gtest/gtest.h>

#include "coordinator/jobs/stop_order.h"
#include "coordinator/sync/watchdog.h"
#include "interpose/fs/lock_waits.h"

namespace vgrid {
namespace {

TEST(StopOrder, AServiceWaitsForAllThatAreAfterItThroughJobsToo) {
  const auto service = [](int count, std::vector<std::size_t> after) {
    return Task{.kind = Task::Kind::service, .hosts = {HostId{}}, .count = count, .after = std::move(after)};
  };
  const std::vector<Task> tasks{service(1, {}), service(2, {3}), service(1, {0}), {.after = {0}}};
  std::map<std::size_t, Instant> turns;
  StopOrder order(tasks, 1ms, [&](std::size_t task, Instant at) { turns[task] = at; });
  order.begin(Instant(1s));
  EXPECT_EQ(turns, (decltype(turns){{1, Instant(1s)}, {2, Instant(1s)}}));
  // Events from other workers can come in any order.
  order.stopped(1, Instant(9s));
  order.stopped(2, Instant(3s));
  EXPECT_FALSE(turns.contains(0));
  order.stopped(1, Instant(2s));
  EXPECT_EQ(turns.at(0), Instant(9s + 1ms));
  EXPECT_EQ(order.end(), kNever);
  order.stopped(0, Instant(10s));
  EXPECT_EQ(order.end(), Instant(10s + 1ms));
}

TEST(Watchdog, OnlyManyEventsThatAchieveNothingForLongAreALivelock) {
  const auto verdict = [](Watchdog::Sample later) {
    Watchdog watchdog;
    watchdog.sees_livelock({Instant(1s), 7, 100, 5s});
    return watchdog.sees_livelock(later);
  };
  EXPECT_TRUE(verdict({Instant(1s), 7, 1'000'000, 15s}));
  EXPECT_FALSE(verdict({Instant(1s), 7, 1'000'000, 14s}));
  EXPECT_FALSE(verdict({Instant(1s), 7, 101, 1h}));
  EXPECT_FALSE(verdict({Instant(1s), 8, 1'000'000, 1h}));
  EXPECT_FALSE(verdict({Instant(1s + 1ns), 7, 1'000'000, 1h}));
}

TEST(LockWaits, OnlyACycleIsADeadlock) {
  const auto byte = [](off_t place) { return FileLock{{1, 1}, place, place, true}; };
  // Each process holds the byte of its own number.
  const auto held_by = [&](pid_t process) { return std::vector{byte(process)}; };
  LockWaits waits;
  const auto first = waits.add(1, byte(2));
  auto second = waits.add(2, byte(3));
  EXPECT_TRUE(waits.would_deadlock(3, byte(1), held_by));
  EXPECT_FALSE(waits.would_deadlock(3, byte(4), held_by));
  EXPECT_FALSE(waits.would_deadlock(4, byte(1), held_by));
  EXPECT_FALSE(waits.would_deadlock(3, {{1, 2}, 1, 1, true}, held_by));
  second.reset();
  EXPECT_FALSE(waits.would_deadlock(3, byte(1), held_by));
}

}  // namespace
}  // namespace vgrid
