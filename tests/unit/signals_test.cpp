// Whom a signal wakes. The expected answers are those of signal(7).
#include <gtest/gtest.h>

#include "fakes.h"

namespace vgrid {
namespace {

struct SignalsTest : testing::Test, FakeHost {
  Thread& add_waiter(const Thread* sibling = nullptr) {
    Thread& thread = add_thread(sibling);
    enter_call(thread, {});
    thread.state = Thread::State::waiting;
    return thread;
  }

  void send(const Thread& to, int signal) {
    signals.send(to.process, 0, signal);
    signals.settle();
  }

  using Tids = std::vector<pid_t>;
};

TEST_F(SignalsTest, OnlyTheProcessThatGetsItIsWoken) {
  Thread& target = add_waiter();
  Thread& other = add_waiter();
  send(target, SIGTERM);
  EXPECT_EQ(fake_scheduler.woken, Tids{target.guest_tid});
  EXPECT_TRUE(Signals::would_interrupt(target));
  EXPECT_FALSE(Signals::would_interrupt(other));
}

TEST_F(SignalsTest, ItIsForTheFirstThreadThatDoesNotBlockIt) {
  Thread& leader = add_waiter();
  Thread& second = add_waiter(&leader);
  Thread& third = add_waiter(&leader);
  status_of(leader).blocked = signal_bit(SIGTERM);
  send(leader, SIGTERM);
  EXPECT_FALSE(Signals::would_interrupt(leader));
  EXPECT_TRUE(Signals::would_interrupt(second));
  EXPECT_FALSE(Signals::would_interrupt(third));
}

TEST_F(SignalsTest, TheMaskOfACallReplacesTheThreads) {
  Thread& thread = add_waiter();
  status_of(thread).blocked = signal_bit(SIGTERM);
  thread.call()->mask = 0;
  send(thread, SIGTERM);
  EXPECT_TRUE(Signals::would_interrupt(thread));
}

TEST_F(SignalsTest, SigchldEndsAWaitOnlyIfItHasAHandler) {
  Thread& thread = add_waiter();
  send(thread, SIGCHLD);
  EXPECT_FALSE(Signals::would_interrupt(thread));
  status_of(thread).caught = signal_bit(SIGCHLD);
  EXPECT_TRUE(Signals::would_interrupt(thread));
}

TEST_F(SignalsTest, TheKilledAreReapedInTheOrderOfTheirIdsAndNotWoken) {
  const Thread& first = add_waiter();
  const Thread& second = add_waiter();
  signals.send(second.process, 0, SIGKILL);
  send(first, SIGKILL);
  EXPECT_EQ(reaped, (std::vector{first.process, second.process}));
  EXPECT_EQ(fake_scheduler.woken, Tids());
}

TEST_F(SignalsTest, OnlySigcontStartsAStoppedProcess) {
  Thread& thread = add_thread();
  thread.state = Thread::State::suspended;
  thread.process->stopping = true;
  send(thread, SIGTERM);
  EXPECT_EQ(fake_scheduler.started, Tids());
  send(thread, SIGCONT);
  EXPECT_EQ(fake_scheduler.started, Tids{thread.guest_tid});
  EXPECT_FALSE(thread.process->stopping);
}

TEST_F(SignalsTest, ASignalFromTheKernelThatStaysPendingWakesOnce) {
  const Thread& thread = add_waiter();
  signals.watch_async(thread.process);
  kernel.send_signal(thread.process->pid, 0, SIGIO, nullptr);
  for (int i = 0; i < 3; ++i) signals.settle();
  EXPECT_EQ(fake_scheduler.woken, Tids{thread.guest_tid});
}

}  // namespace
}  // namespace vgrid
