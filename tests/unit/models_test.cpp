#include <gtest/gtest.h>

#include "interpose/task/credentials.h"
#include "interpose/task/timers.h"
#include "virtualizer/host/shared_resource.h"

namespace vgrid {
namespace {

/// When each piece of work, all begun at time 0, is done.
std::vector<Duration> ends_of(const std::vector<Duration>& work, int cores, double available = 1) {
  EventQueue events;
  SharedResource resource(events, Owner{1}, cores, available);
  std::vector<Duration> ends(work.size());
  std::vector<std::unique_ptr<HostModel::Work>> claims;
  for (std::size_t i = 0; i < work.size(); ++i) {
    claims.push_back(resource.use(work[i], [&, i] { ends[i] = events.now().time_since_epoch(); }));
  }
  while (events.next_time() != kNever) events.run_next();
  return ends;
}

TEST(SharedResource, EightThreadsTakeFourTimesAsLongOnTwoCores) {
  const std::vector<Duration> work(8, 1s);
  EXPECT_EQ(ends_of(work, 8), work);
  EXPECT_EQ(ends_of(work, 2), std::vector<Duration>(8, 4s));
}

TEST(SharedResource, ThoseLeftSpeedUp) {
  // Three share one core for 3 s, two for 2 s, and the last has it alone for 1 s.
  EXPECT_EQ(ends_of({1s, 2s, 3s}, 1), (std::vector<Duration>{3s, 5s, 6s}));
}

TEST(SharedResource, LoadAndEndlessWorkTakeTheirShares) {
  EXPECT_EQ(ends_of({1s}, 4, 0.25)[0], 4s);
  EXPECT_EQ(ends_of({1s, Duration::max()}, 1)[0], 2s);
}

TEST(SharedResource, AMarkFollowsTheShareAndTakesNone) {
  EventQueue events;
  SharedResource resource(events, Owner{1}, 1, 1);
  std::vector<Duration> times;
  const auto note = [&] { times.push_back(events.now().time_since_epoch()); };
  const std::array claims{resource.use(1s, note), resource.use(3s, note), resource.mark(2s, note)};
  EXPECT_EQ(resource.users(), 2);
  while (events.next_time() != kNever) events.run_next();
  EXPECT_EQ(times, (std::vector<Duration>{2s, 3s, 4s}));
}

TEST(IntervalTimer, CountsExpiriesWithoutAnEventForEach) {
  EventQueue events;
  int calls = 0;
  const Clocks clocks{Date()};
  HostTimers host(events, Owner{1}, clocks);
  IntervalTimer timer(host, nullptr, [&] { ++calls; });
  // This clock then shows virtual time.
  timer.use_clock(CLOCK_REALTIME);
  timer.set(5ms, 1us);
  events.run_next();
  EXPECT_EQ(events.next_time(), kNever);
  events.skip_to(Instant(1s + 300ns));
  EXPECT_EQ(timer.take(), 995'001);
  EXPECT_EQ(timer.get().left, 700ns);
  EXPECT_EQ(calls, 1);
}

// As credentials(7) and setreuid(2) have it.
TEST(Ids, ASavedIdAllowsAReturnAndSetuidDoesNot) {
  Ids ids;
  EXPECT_TRUE(ids.set_each(Ids::kUnchanged, 5, Ids::kUnchanged, true));
  EXPECT_FALSE(ids.set(6, false));
  EXPECT_TRUE(ids.set(0, false));
  EXPECT_TRUE(ids.set(5, true));
  EXPECT_FALSE(ids.set(0, false));
  EXPECT_FALSE(ids.set_real_and_effective(Ids::kUnchanged, 0, false));
}

}  // namespace
}  // namespace vgrid
