// How far a worker may run. Each worker here is a thread, and their messages pass through memory.
#include "coordinator/sync/windows.h"

#include <gtest/gtest.h>

#include <condition_variable>
#include <list>
#include <thread>

#include "core/null_recorder.h"

namespace vgrid {
namespace {

/// Two workers, with node 0 on the first and node 1 on the second.
struct WindowsTest : testing::Test {
  static constexpr Duration kLatency = 10ms;

  struct Side : Peers {
    Side(WindowsTest& both, std::size_t number)
        : test(both), self(number), outbox(events, {{2, {0, 1}, kLatency}, number}) {}

    void send(std::size_t worker, Channel channel, std::string bytes) override {
      const std::lock_guard lock(test.mutex);
      test.sent[{worker, channel}].push_back(std::move(bytes));
      test.arrival.notify_all();
    }

    std::string receive(std::size_t, Channel channel, const Meanwhile&) override {
      std::unique_lock lock(test.mutex);
      std::list<std::string>& queue = test.sent[{self, channel}];
      test.arrival.wait(lock, [&] { return !queue.empty(); });
      std::string bytes = std::move(queue.front());
      queue.pop_front();
      return bytes;
    }

    void end_exchange() override {}

    WindowsTest& test;
    std::size_t self;
    EventQueue events;
    NullRecorder recorder;
    Worker worker{events, recorder, {}};
    Outbox outbox;
    std::vector<JobEvent> job_events;
    std::vector<std::pair<Instant, std::string>> arrivals;
    Windows windows{*this,
                    worker,
                    outbox,
                    {[this](const JobEvent& event) { job_events.push_back(event); },
                     [this](std::string bytes) { arrivals.emplace_back(events.now(), std::move(bytes)); }},
                    [] {}};
  };

  /// Returns the report for the whole grid, on which both must agree.
  NextEventReport exchange(const NextEventReport& of_first, const NextEventReport& of_second) {
    NextEventReport seen_by_second;
    std::thread other([&] { seen_by_second = second.windows.exchange(of_second); });
    const NextEventReport all = first.windows.exchange(of_first);
    other.join();
    EXPECT_EQ(all.next, seen_by_second.next);
    EXPECT_EQ(all.is_quiet, seen_by_second.is_quiet);
    return all;
  }

  std::mutex mutex;
  std::condition_variable arrival;
  std::map<std::pair<std::size_t, Peers::Channel>, std::list<std::string>> sent;
  Side first{*this, 0};
  Side second{*this, 1};
};

TEST_F(WindowsTest, BothRunToOneLookaheadPastTheEarliestEvent) {
  EXPECT_EQ(exchange({Instant(1s)}, {Instant(1s + 3ms)}).next, Instant(1s));
  EXPECT_EQ(first.windows.lbts(), Instant(1s + kLatency));
  EXPECT_EQ(second.windows.lbts(), Instant(1s + kLatency));
}

TEST_F(WindowsTest, AWorkerThatAloneHasWorkRunsOnUntilWhatItSendsArrives) {
  exchange({Instant(1s)}, {Instant(60s)});
  EXPECT_EQ(first.windows.lbts(), Instant(60s));
  first.outbox.post(NodeId{0}, NodeId{1}, Instant(5s), "packet");
  EXPECT_EQ(first.windows.lbts(), Instant(5s));
}

TEST_F(WindowsTest, ARemoteEventCountsAsTheNextAndRunsAtItsOwnTime) {
  first.outbox.post(NodeId{0}, NodeId{1}, Instant(5s), "packet");
  EXPECT_EQ(exchange({}, {Instant(60s)}).next, Instant(5s));
  EXPECT_TRUE(second.arrivals.empty());
  second.worker.step();
  EXPECT_EQ(second.arrivals,
            (decltype(second.arrivals){{Instant(5s), std::string("packet") + Outbox::kForModel}}));
}

TEST_F(WindowsTest, AJobEventReachesTheOtherBeforeAnythingFollowsFromIt) {
  first.windows.send({Instant(2s), InstanceId{7}}, Instant(2s + kLatency));
  const NextEventReport all = exchange({}, {});
  EXPECT_EQ(all.next, Instant(2s + kLatency));
  EXPECT_FALSE(all.is_quiet);
  ASSERT_EQ(second.job_events.size(), 1U);
  EXPECT_EQ(second.job_events[0].instance, InstanceId{7});
  EXPECT_TRUE(exchange({}, {}).is_quiet);
}

TEST_F(WindowsTest, AReleasedLockIsPassedOnOnlyOnceACommonFileHasBeenLocked) {
  first.worker.lock_waiters.note_release(Instant(1s));
  EXPECT_EQ(exchange({}, {}).next, kNever);
  first.worker.lock_waiters.has_common_locks = true;
  first.worker.lock_waiters.note_release(Instant(2s));
  std::optional<Instant> woken;
  second.worker.lock_waiters.add(1, [&] { woken = second.events.now(); });
  exchange({}, {});
  second.worker.step();
  EXPECT_EQ(woken, Instant(2s + kLatency));
}

TEST(WindowSummary, KnowsTheEarliestOfTheOthersThoughPartsAreMergedTwice) {
  std::array times{Instant{1s}, Instant{2s}, Instant{2s}, Instant{3s}, kNever};
  do {
    const auto part = [&](std::size_t worker) {
      return WindowSummary{{times.at(worker)}, {{worker, times.at(worker)}}};
    };
    WindowSummary all = part(0);
    WindowSummary overlapping = part(3);
    for (const std::size_t worker : {1, 2, 3}) all.merge(part(worker));
    for (const std::size_t worker : {4, 0, 1}) overlapping.merge(part(worker));
    all.merge(overlapping);
    for (std::size_t worker = 0; worker < times.size(); ++worker) {
      std::array others = times;
      others.at(worker) = kNever;
      EXPECT_EQ(all.next_beside(worker), std::ranges::min(others));
    }
  } while (std::ranges::next_permutation(times).found);
}

TEST(Partition, ALookaheadLeadsThroughOtherWorkers) {
  const Partition partition{
      .workers = 4, .borders = {{0, 1, 10us}, {1, 2, 20us}, {0, 2, 50us}}, .longest_lookahead = 1ms};
  const std::vector<Duration> lookaheads = partition.lookaheads_to(0);
  EXPECT_EQ(std::vector(lookaheads.begin() + 1, lookaheads.end()), (std::vector<Duration>{10us, 30us, 1ms}));
}

TEST(WindowSummary, AShortLookaheadCountsOnlyWhileItsWorkerHasEvents) {
  const Partition partition{
      .workers = 3, .lookahead = 25us, .borders = {{0, 1, 25us}}, .longest_lookahead = 1ms};
  WindowSummary all{{Instant(1s)}, {{0, Instant(1s)}, {2, Instant(1s + 500us)}}};
  const auto end_for = [&](std::size_t worker) {
    return all.window_end(worker, partition.lookaheads_to(worker), partition.lookahead);
  };
  EXPECT_EQ(end_for(0), Instant(1s + 1ms));
  EXPECT_EQ(end_for(1), Instant(1s + 25us));
  EXPECT_EQ(end_for(2), Instant(1s + 1ms));
  all.next_by_worker[1] = Instant(1s + 100us);
  EXPECT_EQ(end_for(0), Instant(1s + 25us));
  EXPECT_EQ(end_for(2), Instant(1s + 1ms));
}

}  // namespace
}  // namespace vgrid
