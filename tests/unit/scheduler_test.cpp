// When threads get their turns. The turns themselves are made up.
#include <gtest/gtest.h>
#include <sys/syscall.h>

#include "scheduled_host.h"

namespace vgrid {
namespace {

/// Each thread computes and makes a call, as often as its script says, and then pauses for good.
struct ScriptedHost : ScheduledHost, TurnRunner {
  struct Step {
    Duration work;
    int call = SYS_getpid;
    Duration timeout = Duration::max();
  };

  using ScheduledHost::ScheduledHost;

  Thread& start(std::deque<Step> steps, const Thread* sibling = nullptr) {
    Thread& thread = add_thread(sibling);
    scripts[&thread] = std::move(steps);
    scheduler.start(thread, events.now());
    return thread;
  }

  TurnResult run(Thread& thread, Outcome& outcome, int) override {
    if (thread.call()) returns[&thread].emplace_back(events.now().time_since_epoch(), outcome.value);
    std::deque<Step>& script = scripts[&thread];
    const Step step = script.empty() ? Step{0s, SYS_pause} : script.front();
    if (!script.empty()) script.pop_front();
    enter_call(thread, {step.call, {static_cast<std::uint64_t>(step.timeout.count())}});
    kernel.shared_pending.clear();
    return {TurnEnd::held, {.time = step.work}};
  }

  static Outcome handle(Call& call) {
    if (call.number() == SYS_getpid) return Outcome::answer(0);
    if (call.number() == SYS_pause) {
      call.end_after(Duration(call.word(0)));
      return call.expired() ? Outcome::fail(ETIMEDOUT) : call.block({}, Restart::never);
    }
    if (call.has_slept) return Outcome::answer(1);
    if (call.number() == SYS_fcntl) return Outcome::wait({.also = Wait::Also::unlock_anywhere});
    return Outcome::wait({.also = call.number() == SYS_wait4 ? Wait::Also::child : Wait::Also::unlock});
  }

  /// When each call returned, and its result.
  using Returns = std::vector<std::pair<Duration, long>>;
  std::map<const Thread*, Returns> returns;
  std::map<const Thread*, std::deque<Step>> scripts;
  Scheduler scheduler{
      context,
      {processes, lifecycle, signals, memory, process_accounting, slices, busy_waits, *this, handle}};
};

using Returns = ScriptedHost::Returns;

TEST(Scheduler, ACallTakesEffectOnceItsTurnIsPaidAtTheHostsSpeed) {
  ScriptedHost host(1, 0.5);
  const Thread& thread = host.start({{1ms}, {3ms}});
  host.run_until(1s);
  EXPECT_EQ(host.returns[&thread], (Returns{{2ms, 0}, {8ms, 0}}));
  EXPECT_EQ(thread.cpu_time, 8ms);
}

TEST(Scheduler, ThreadsShareCoresOnlyWhileThereAreTooFew) {
  for (const auto& [cores, first_end, second_end] : {std::tuple(1, 2ms, 4ms), std::tuple(2, 1ms, 3ms)}) {
    ScriptedHost host(cores);
    const Thread& first = host.start({{1ms}});
    const Thread& second = host.start({{3ms}});
    host.run_until(1s);
    EXPECT_EQ(host.returns[&first], (Returns{{first_end, 0}}));
    EXPECT_EQ(host.returns[&second], (Returns{{second_end, 0}}));
  }
}

TEST(Scheduler, AWaitEndsAtItsDeadlineAndUsesNoCore) {
  ScriptedHost host;
  const Thread& sleeper = host.start({{0s, SYS_pause, 5s}});
  const Thread& worker = host.start({{2s}});
  host.run_until(9s);
  EXPECT_EQ(host.returns[&sleeper], (Returns{{5s, -ETIMEDOUT}}));
  EXPECT_EQ(host.returns[&worker], (Returns{{2s, 0}}));
  EXPECT_EQ(sleeper.cpu_time, 0s);
}

TEST(Scheduler, ASignalEndsAWaitButAnIgnoredOneKeepsItsDeadline) {
  ScriptedHost host;
  const Thread& caught = host.start({{0s, SYS_pause, 5s}});
  const Thread& ignored = host.start({{0s, SYS_pause, 5s}});
  host.status_of(ignored).ignored = signal_bit(SIGUSR1);
  for (const Thread* thread : {&ignored, &caught}) {
    host.run_until(thread == &ignored ? 1s : 2s);
    host.signals.send(thread->process, 0, SIGUSR1);
    host.scheduler.settle();
  }
  host.run_until(9s);
  EXPECT_EQ(host.returns[&caught], (Returns{{2s, -EINTR}}));
  EXPECT_EQ(host.returns[&ignored], (Returns{{5s, -ETIMEDOUT}}));
}

TEST(Scheduler, AChildsChangeWakesOnlyItsParent) {
  ScriptedHost host;
  const Thread& parent = host.start({{0s, SYS_wait4}});
  const Thread& other = host.start({{0s, SYS_wait4}});
  host.run_until(1s);
  host.scheduler.child_changed(parent.process.get());
  host.run_until(2s);
  EXPECT_EQ(host.returns[&parent], (Returns{{1s, 1}}));
  EXPECT_EQ(host.returns[&other], Returns());
}

TEST(Scheduler, AReleasedLockWakesItsWaitersAndIsToldToOtherWorkers) {
  ScriptedHost host;
  const Thread& waiter = host.start({{0s, SYS_flock}});
  host.run_until(1s);
  host.scheduler.locks_may_be_free();
  host.scheduler.settle();
  host.run_until(2s);
  EXPECT_EQ(host.returns[&waiter], (Returns{{1s, 1}}));
  EXPECT_EQ(host.worker.lock_waiters.take_release(), Instant(1s));
}

TEST(Scheduler, AnotherHostsReleaseWakesOnlyWaitersForACommonFile) {
  ScriptedHost host;
  const Thread& own = host.start({{0s, SYS_flock}});
  const Thread& common = host.start({{0s, SYS_fcntl}});
  host.run_until(1s);
  host.worker.lock_waiters.note_release(Instant(1s));
  host.run_until(2s);
  EXPECT_EQ(host.returns[&own], Returns());
  EXPECT_EQ(host.returns[&common], (Returns{{1s, 1}}));
}

TEST(Scheduler, ANewPriorityAppliesToATurnThatIsBeingPaid) {
  ScriptedHost host;
  Thread& raised = host.start({{10ms}});
  Thread& other = host.start({{10ms}});
  host.run_until(4ms);
  host.scheduler.set_priority(other, {SCHED_FIFO, 0, 1});
  host.scheduler.set_priority(raised, {SCHED_FIFO, 0, 2});
  host.run_until(1s);
  EXPECT_EQ(host.returns[&raised], (Returns{{12ms, 0}}));
  EXPECT_EQ(host.returns[&other], (Returns{{20ms, 0}}));
}

TEST(Scheduler, AThreadThatDiesIsChargedOnlyWhatItHasHadAndFreesItsCore) {
  ScriptedHost host;
  Thread& victim = host.start({{1s}});
  const Thread& survivor = host.start({{10ms}});
  host.run_until(4ms);
  host.scheduler.withdraw(victim);
  host.run_until(2s);
  EXPECT_EQ(victim.cpu_time, 2ms);
  EXPECT_EQ(host.returns[&victim], Returns());
  EXPECT_EQ(host.returns[&survivor], (Returns{{12ms, 0}}));
}

}  // namespace
}  // namespace vgrid
