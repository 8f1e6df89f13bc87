// How a turn releases a thread and holds it again. The kernel's part is scripted.
#include "interpose/sched/turn.h"

#include <gtest/gtest.h>
#include <sys/syscall.h>

#include "interpose/task/blocking.h"
#include "scheduled_host.h"

namespace vgrid {
namespace {

struct FakeListener : SeccompListener {
  explicit FakeListener(FakeKernel& of_test) : SeccompListener(DescriptorStore::Handle()), kernel(of_test) {}
  std::optional<Notification> receive() const override { return next; }
  void answer(NotificationId, long result) const override {
    kernel.actions.push_back("answer " + std::to_string(result));
  }
  void pass(NotificationId) const override { kernel.actions.emplace_back("pass"); }

  FakeKernel& kernel;
  Notification next{};
};

/// The thread comes to each of the kernel's `stops`, and then to the listener's next call.
struct FakeWaiter : TraceeWaiter {
  explicit FakeWaiter(FakeKernel& of_test) : kernel(of_test) {}
  Ready wait(const SeccompListener* listener, RealClock::time_point, RealClock::time_point) override {
    if (kernel.stops.empty() && !listener) throw std::logic_error("the turn would wait for ever");
    kernel.cpu_clock += std::exchange(work, 0s);
    return {.call = kernel.stops.empty(), .stop = !kernel.stops.empty()};
  }

  FakeKernel& kernel;
  Duration work{};
};

struct TurnTest : testing::Test, ScheduledHost {
  static constexpr Request kFirst{SYS_wait4, {7}};
  static constexpr Request kSecond{SYS_close, {3}};

  TurnTest() { enter_call(thread, kFirst, &listener); }

  TurnResult take_turn(Outcome outcome, const Request& next) {
    listener.next = {{}, thread.tracee.tid(), next};
    return Turn(parts, thread, outcome, {.slice = 1s, .was_at_call_entry = thread.held.at_entry() != nullptr})
        .run();
  }

  /// The next ptrace stop is on the way out of the call.
  void stop_after_call(long result) {
    registers() = {.rax = static_cast<std::uint64_t>(result), .orig_rax = SYS_wait4};
    kernel.stops.push_back({Stop::Kind::interrupted});
  }

  user_regs_struct& registers() { return kernel.registers[thread.tracee.tid()]; }

  using Actions = std::vector<std::string>;
  Thread& thread = add_thread();
  FakeListener listener{kernel};
  FakeWaiter waiter{kernel};
  WorkerCore core{waiter, false, false};
  TurnParts parts{context, listener,           core,   lifecycle, signals,
                  memory,  process_accounting, slices, busy_waits};
};

TEST_F(TurnTest, ItEndsAtTheNextCallAndIsChargedWithoutTheOverhead) {
  core.overheads.call = 2us;
  waiter.work = 100us;
  const TurnResult turn = take_turn(Outcome::answer(42), kSecond);
  EXPECT_EQ(kernel.actions, Actions{"answer 42"});
  EXPECT_EQ(turn.end, TurnEnd::held);
  EXPECT_EQ(turn.charge.time, 98us);
  ASSERT_TRUE(thread.held.at_entry());
  EXPECT_EQ(thread.call()->request(), kSecond);
}

TEST_F(TurnTest, AContinuationReplacesTheKernelsResult) {
  stop_after_call(5);
  take_turn(with_result([](Call&, long result) { return result + 1; }), kSecond);
  EXPECT_EQ(kernel.actions, (Actions{"interrupt", "pass", "resume 0"}));
  EXPECT_EQ(registers().rax, 6U);
}

TEST_F(TurnTest, ATryThatWouldBlockComesBackToTheSameCallForFree) {
  const Call* call = thread.call();
  waiter.work = 100us;
  stop_after_call(-static_cast<long>(Restart::if_handler_asks));
  const TurnResult turn = take_turn(keep_trying({.when = Wait::Also::child}), kFirst);
  EXPECT_EQ(turn.end, TurnEnd::must_wait);
  EXPECT_EQ(turn.wait.also, Wait::Also::child);
  EXPECT_EQ(turn.charge.time, 0s);
  EXPECT_EQ(static_cast<long>(registers().rax), -static_cast<long>(Restart::always));
  EXPECT_EQ(thread.call(), call);
}

TEST_F(TurnTest, AContinuationCanKeepTheThreadAtTheCallsExit) {
  stop_after_call(0);
  const auto wait = [](Call&, long) { return Outcome::wait_at_exit({}); };
  EXPECT_EQ(take_turn(Outcome::nonblocking_try(wait), kSecond).end, TurnEnd::must_wait_at_exit);
  ASSERT_TRUE(thread.held.at_exit());
  take_turn(Outcome::answer(9), kSecond);
  EXPECT_EQ(kernel.actions, (Actions{"interrupt", "pass", "resume 0"}));
  EXPECT_EQ(registers().rax, 9U);
}

TEST_F(TurnTest, AnInterruptedCallKeepsItsDeadlineUnlessAHandlerRuns) {
  for (const bool has_handler : {false, true}) {
    enter_call(thread, kFirst, &listener).end_after(5s);
    status_of(thread).caught = has_handler ? signal_bit(SIGUSR1) : 0;
    kernel.signal_info.si_signo = SIGUSR1;
    kernel.stops = {{Stop::Kind::interrupted}, {Stop::Kind::signal, SIGUSR1}};
    take_turn(Outcome::interrupt(Restart::if_handler_asks), kFirst);
    EXPECT_EQ(kernel.actions.back(), "resume " + std::to_string(SIGUSR1));
    EXPECT_EQ(thread.call()->deadline(), has_handler ? kNever : Instant(5s));
  }
}

TEST_F(TurnTest, AStopSignalSuspendsTheThread) {
  kernel.stops = {{Stop::Kind::group_stop}};
  EXPECT_EQ(take_turn(Outcome::pass(), kSecond).end, TurnEnd::suspended);
  EXPECT_TRUE(thread.process->stopping);
}

TEST_F(TurnTest, TheCycleCounterIsReadAtTheTimeOfTheRelease) {
  thread.held.move_to(HoldPoint::AtCounterRead{Instruction::rdtsc});
  run_until(1s);
  take_turn(Outcome::pass(), kSecond);
  // The counter runs at 2 GHz, and hosts have been up for 600 s at time 0.
  EXPECT_EQ(registers().rdx << 32 | registers().rax, 601 * 2'000'000'000ULL);
  EXPECT_EQ(registers().rip, 2U);
}

}  // namespace
}  // namespace vgrid
