// The futex queues. The expected answers are those of futex(2).
#include "interpose/sched/futexes.h"

#include <gtest/gtest.h>
#include <linux/futex.h>
#include <unistd.h>

#include "fakes.h"

namespace vgrid {
namespace {

struct FutexesTest : testing::Test, FakeHost {
  static constexpr Futexes::Key kWord{nullptr, 0, 0, 4};
  static constexpr Futexes::Key kOtherWord{nullptr, 0, 0, 8};

  /// Its thread's id is its place among all waiters, from 1. Its memory is this process's.
  Futexes::Waiter& wait_on(const Futexes::Key& key, std::uint32_t bits = ~0U,
                           const std::uint32_t* word = nullptr) {
    Thread& thread = add_thread();
    thread.tracee = Tracee(getpid(), kernel);
    Futexes::Waiter& waiter = waiters.emplace_back(futexes, thread);
    waiter.join(key, {reinterpret_cast<std::uint64_t>(word)}, word ? *word : 0, bits);
    return waiter;
  }

  using Tids = std::vector<pid_t>;
  Futexes futexes{context};
  std::list<Futexes::Waiter> waiters;
};

TEST_F(FutexesTest, WaitersOfOneWordWakeInTheirOrder) {
  for (const auto& key : {kWord, kOtherWord, kWord, kWord}) wait_on(key);
  EXPECT_EQ(futexes.wake(kWord, 2), 2);
  EXPECT_EQ(fake_scheduler.woken, (Tids{1, 3}));
  EXPECT_EQ(futexes.wake(kWord, INT_MAX), 1);
  EXPECT_FALSE(futexes.has_waiters(kWord));
  EXPECT_TRUE(futexes.has_waiters(kOtherWord));
}

TEST_F(FutexesTest, ABitsetPassesOverThoseThatShareNoBit) {
  const Futexes::Waiter& passed = wait_on(kWord, 0b01);
  const Futexes::Waiter& chosen = wait_on(kWord, 0b11);
  EXPECT_EQ(futexes.wake(kWord, 1, 0b10), 1);
  EXPECT_TRUE(passed.queued());
  EXPECT_TRUE(chosen.woken());
}

TEST_F(FutexesTest, RequeuedWaitersGoBehindThoseThatAreThere) {
  for (const auto& key : {kWord, kWord, kOtherWord}) wait_on(key);
  EXPECT_EQ(futexes.requeue(kWord, kOtherWord, 1), 1);
  futexes.wake(kOtherWord, INT_MAX);
  EXPECT_EQ(fake_scheduler.woken, (Tids{3, 1}));
}

TEST_F(FutexesTest, AWaitThatHasEndedTakesNoWake) {
  wait_on(kWord);
  wait_on(kWord);
  waiters.pop_front();
  futexes.wake(kWord, 1);
  EXPECT_EQ(fake_scheduler.woken, Tids{2});
}

TEST_F(FutexesTest, AnExitWakesOnlyForWordsThatTheKernelHasClearedOrMarked) {
  std::array<std::uint32_t, 4> words{7, 7, 7, 7};
  for (const std::uint32_t& word : words)
    wait_on({nullptr, 0, 0, reinterpret_cast<std::uint64_t>(&word)}, ~0U, &word);
  words = {7, 0, 8, FUTEX_OWNER_DIED};
  futexes.wake_changed(*processes.find(1));
  EXPECT_EQ(fake_scheduler.woken, (Tids{2, 4}));
}

}  // namespace
}  // namespace vgrid
