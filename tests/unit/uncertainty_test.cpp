#include <gtest/gtest.h>

#include "report/uncertain_time.h"

namespace vgrid {
namespace {

Instance ran_ten_seconds(const Task& task, const Uncertainty& uncertain) {
  return {.task = &task, .start = Instant(1s), .end = Instant(11s), .cpu_time = 10s, .uncertain = uncertain};
}

Task task_on_one_host(const std::string& name) { return {.name = name, .hosts = {HostId{}}}; }

TEST(Uncertainty, IsDividedAmongTheThreadsThatRanAtOnce) {
  const Uncertainty summed{4s, 8s, 0s};
  EXPECT_EQ(summed.as_elapsed(80s, 20s), (Uncertainty{1s, 2s, 0s}));
  EXPECT_EQ(summed.as_elapsed(15s, 20s), summed);
  EXPECT_EQ(summed.as_elapsed(2s, 3s), (Uncertainty{1s, 2s, 0s}));
  EXPECT_EQ(summed.as_elapsed(2s, 0s), Uncertainty());
}

TEST(UncertaintyNotes, NameTheShareAndTheMainCauseAboveATenth) {
  const Task task = task_on_one_host("solve");
  const auto notes = [&](const Uncertainty& time) {
    return uncertainty_notes({.instances = {ran_ten_seconds(task, time)}});
  };
  EXPECT_TRUE(notes({500ms, 500ms, 0s}).empty());
  EXPECT_EQ(notes({2s, 1s, 0s}).at(0),
            "About 30% of the time of job solve is uncertain, mainly because of turns too short to measure.");
  EXPECT_TRUE(notes({1s, 2s, 0s}).at(0).ends_with("spins that were not understood."));
  EXPECT_TRUE(notes({1s, 0s, 2s}).at(0).ends_with("a disturbed machine."));
}

TEST(UncertaintyNotes, JudgeByTheWorstInstanceAndSkipProvisioningJobs) {
  const Task keys{.name = "keys", .hosts = {HostId{}}, .provisions = true};
  const Task web{.kind = Task::Kind::service, .name = "web", .hosts = {HostId{}}, .count = 2};
  RunReport report{
      .end = Instant(21s),
      .instances = {ran_ten_seconds(keys, {9s}), ran_ten_seconds(web, {2s}), ran_ten_seconds(web, {8s})}};
  report.instances[2].end.reset();
  const auto notes = uncertainty_notes(report);
  ASSERT_EQ(notes.size(), 1);
  EXPECT_TRUE(notes[0].starts_with("Up to 40% of the time of service web"));
}

TEST(UncertaintyNotes, NameTheWorstFewAndCountTheRest) {
  std::vector<Task> tasks;
  for (const char* name : {"a", "b", "c", "d", "e"}) tasks.push_back(task_on_one_host(name));
  RunReport report;
  for (Duration time = 1s; const Task& task : tasks)
    report.instances.push_back(ran_ten_seconds(task, {time += 1s}));
  const auto notes = uncertainty_notes(report);
  ASSERT_EQ(notes.size(), 4);
  EXPECT_TRUE(notes[0].starts_with("About 60% of the time of job e"));
  EXPECT_EQ(notes[3], "Over 10% is uncertain for 2 more; summary.json has the figures.");
}

}  // namespace
}  // namespace vgrid
