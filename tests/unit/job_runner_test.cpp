// When jobs and services start, and how a run ends. The hosts run nothing: each test says when programs exit.
#include "coordinator/jobs/job_runner.h"

#include <gtest/gtest.h>
#include <sys/wait.h>

#include "core/null_recorder.h"
#include "grid/load.h"

namespace vgrid {
namespace {

/// Stands for all hosts at once.
struct FakePool : HostPool, RunningHost {
  explicit FakePool(const EventQueue& queue) : events(queue) {}

  bool is_here(HostId) const override { return true; }
  RunningHost& operator[](HostId) override { return *this; }
  RunningHost* find(HostId) override { return this; }
  void expect(std::vector<HostId>) override {}

  void launch(Launch launch, std::shared_ptr<ProcessTree> tree) override {
    starts.emplace_back(launch.task.name, events.now().time_since_epoch());
    tree->alive = 1;
    trees[launch.task.name].push_back(std::move(tree));
  }
  void kill(const ProcessTree&, int signal, Whom) override { signals.push_back(signal); }
  Duration cpu_time(const Account&) override { return {}; }
  std::vector<ThreadReport> describe(const ProcessTree&, std::size_t&) const override {
    return {{"is running"}};
  }
  bool await_port(std::uint16_t) override { return false; }
  void change(const Change&) override {}
  void crash() override {}
  void reboot() override {}
  std::string outside_path(std::string_view path) const override { return std::string(path); }

  const EventQueue& events;
  std::vector<std::pair<std::string, Duration>> starts;
  std::map<std::string, std::deque<std::shared_ptr<ProcessTree>>> trees;
  std::vector<int> signals;
};

struct FakeRun {
  explicit FakeRun(const std::string& tasks)
      : experiment(parse_experiment("vgrid: 1\nsites: {lab: {hosts: [a, b]}}\n" + tasks, "test.yaml")) {}

  void run_until(Duration time) {
    while (events.next_time() <= Instant(time)) worker.step();
    events.skip_to(Instant(time));
  }

  /// Ends the oldest instance of a task.
  void exit_at(Duration time, const std::string& task, int wait_status = 0) {
    run_until(time);
    const auto tree = hosts.trees.at(task).at(0);
    hosts.trees.at(task).pop_front();
    tree->alive = 0;
    tree->first_exited(wait_status);
    tree->last_exited(wait_status);
  }

  const RunReport& conclude() {
    runner.conclude();
    return report;
  }

  Experiment experiment;
  EventQueue events;
  NullRecorder recorder;
  Worker worker{events, recorder, {}};
  FakePool hosts{events};
  RunReport report{.instances = instances_of(experiment)};
  JobRunner runner{experiment, worker, hosts, nullptr, report};
};

using Starts = decltype(FakePool::starts);

TEST(JobRunner, AJobStartsOneControlDelayAfterAllInstancesThatItIsAfter) {
  FakeRun run("jobs: {first: {hosts: all, run: x}, second: {hosts: a, run: x, after: first}}");
  run.exit_at(1s, "first");
  run.exit_at(3s, "first");
  run.exit_at(9s, "second");
  EXPECT_EQ(run.hosts.starts, (Starts{{"first", 0s}, {"first", 0s}, {"second", 3s + 1ms}}));
  EXPECT_EQ(run.runner.closing_time(), Instant(9s + 1ms));
  EXPECT_EQ(run.conclude().status, RunReport::Status::ok);
}

TEST(JobRunner, AJobWaitsForItsServicesPortAndForItsOwnTime) {
  FakeRun run(R"(services: {web: {hosts: a, run: x, ready: {port: 80}}}
jobs: {soon: {hosts: b, run: x, after: web}, late: {hosts: b, run: x, after: web, at: 7 s}})");
  run.run_until(1s);
  run.hosts.on_serving(22);
  run.run_until(2s);
  run.hosts.on_serving(80);
  run.run_until(9s);
  EXPECT_EQ(run.hosts.starts, (Starts{{"web", 0s}, {"soon", 2s + 1ms}, {"late", 7s}}));
}

TEST(JobRunner, AnUnexpectedStatusEndsTheRunAndSaysWhoWasWaiting) {
  FakeRun run("jobs: {bad: {hosts: a, run: x, expect: 3}, next: {hosts: b, run: x, after: bad}}");
  run.exit_at(2s, "bad", W_EXITCODE(0, SIGSEGV));
  const RunReport& report = run.conclude();
  EXPECT_EQ(report.reason, "job bad on a.lab was killed by SIGSEGV, not with 3");
  EXPECT_EQ(report.end, Instant(2s));
  ASSERT_EQ(report.waiting.size(), 1);
  EXPECT_EQ(report.waiting[0].text, "job next waits for job bad to end");
}

TEST(JobRunner, ATimeoutKillsAndFailsUnlessAnyStatusIsExpected) {
  for (const std::string expected : {"0", "any"}) {
    FakeRun run("jobs: {slow: {hosts: a, run: x, timeout: 5 s, expect: " + expected + "}}");
    run.exit_at(5s, "slow", W_EXITCODE(0, SIGKILL));
    EXPECT_EQ(run.hosts.signals, std::vector{SIGKILL});
    EXPECT_EQ(run.conclude().status, expected == "any" ? RunReport::Status::ok : RunReport::Status::failed);
  }
}

TEST(JobRunner, ASignalExcusesOnlyTheEndThatItCauses) {
  struct Case {
    int signal;
    Duration after;
    int wait_status;
    bool is_excused;
  };
  for (const Case& one : std::vector<Case>{{SIGHUP, 0s, W_EXITCODE(0, SIGHUP), true},
                                           {SIGUSR1, 0s, W_EXITCODE(0, 0), true},
                                           {SIGTERM, 10s, W_EXITCODE(0, 0), true},
                                           {SIGTERM, 0s, W_EXITCODE(255, 0), true},
                                           {SIGTERM, 10s, W_EXITCODE(3, 0), false},
                                           {SIGTERM, 0s, W_EXITCODE(0, SIGSEGV), false},
                                           {SIGHUP, 0s, W_EXITCODE(1, 0), false},
                                           {SIGHUP, 10s, W_EXITCODE(0, 0), false},
                                           {SIGHUP, 10s, W_EXITCODE(0, SIGABRT), false}}) {
    FakeRun run("services: {s: {hosts: a, run: x}}\njobs: {j: {hosts: b, run: x}}");
    run.run_until(1s);
    run.runner.act({.task = "s", .to_service = true, .signal = one.signal}, {HostId{0}});
    run.exit_at(1s + one.after, "s", one.wait_status);
    EXPECT_EQ(run.runner.closing_time() == kNever, one.is_excused) << one.signal << " " << one.wait_status;
  }
}

TEST(JobRunner, ACrashFailsTheHostsJobs) {
  FakeRun run("jobs: {j: {hosts: a, run: x}}");
  run.run_until(1s);
  run.runner.crash(HostId{0});
  EXPECT_EQ(run.conclude().reason, "job j on a.lab died when its host crashed");
}

TEST(JobRunner, ARebootStartsServicesInTheirOldOrderAndThenThoseThatCameDue) {
  FakeRun run(R"(services:
  base: {hosts: a, run: x, ready: {port: 1}}
  top: {hosts: a, run: x, after: base}
  due: {hosts: a, run: x, at: 3 s}
jobs: {j: {hosts: b, run: x}})");
  run.run_until(1s);
  run.hosts.on_serving(1);
  run.run_until(2s);
  run.runner.crash(HostId{0});
  run.run_until(4s);
  run.hosts.starts.clear();
  run.runner.reboot(HostId{0});
  run.run_until(5s);
  run.hosts.on_serving(1);
  run.run_until(9s);
  EXPECT_EQ(run.hosts.starts, (Starts{{"base", 4s}, {"top", 5s + 1ms}, {"due", 5s + 1ms}}));
  EXPECT_EQ(run.runner.closing_time(), kNever);
}

TEST(JobRunner, TheEarliestFailureCountsInWhateverOrderOtherWorkersReport) {
  FakeRun run("jobs: {j: {hosts: all, run: x, at: 1 h}}");
  run.runner.receive({Instant(2s), InstanceId{0}, "later"});
  run.runner.receive({Instant(1s), InstanceId{1}, "earlier"});
  EXPECT_EQ(run.conclude().reason, "earlier");
}

}  // namespace
}  // namespace vgrid
