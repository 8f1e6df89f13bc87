// The order of a script's steps, what a change with a `for` goes back to, and the search for needed events.
#include "grid/timeline.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <numeric>
#include <set>

#include "core/shrink.h"
#include "grid/load.h"
#include "grid/resolved.h"

namespace vgrid {
namespace {

Experiment with_events(const std::string& events) {
  return parse_experiment(
      "vgrid: 1\nsites: {lab: {hosts: [a, b, c]}}\njobs: {j: {hosts: a, run: x}}\nevents:\n" + events,
      "test.yaml");
}

/// Each as "SECONDS KEY VALUE".
std::vector<std::string> changes_of(Timeline& timeline) {
  std::vector<std::string> changes;
  for (Instant time; (time = timeline.next_time()) != kNever;) {
    const Timeline::Step step = timeline.take();
    for (const auto& [key, values] : settings_of(step.change ? *step.change : Change()))
      changes.push_back(fmt::format("{} {} {}", to_seconds(time), key, values[0]));
  }
  return changes;
}

TEST(Timeline, OverlappingChangesEndWithTheLast) {
  const Experiment experiment = with_events(R"(
    - {at: 1 s, hosts: a, set: {state: down, load: 10%}, for: 2 s}
    - {at: 2 s, hosts: a, set: {state: down}, for: 2 s})");
  Timeline timeline(experiment, experiment.script);
  EXPECT_EQ(changes_of(timeline), (std::vector<std::string>{"1 load 10%", "1 state down", "2 state down",
                                                            "3 load 0%", "4 state up"}));
}

TEST(Timeline, AChangeWithNoEndOutlastsAPassingOne) {
  const Experiment experiment = with_events(R"(
    - {at: 1 s, hosts: a, set: {load: 10%, clock: +1 s}, for: 2 s}
    - {at: 2 s, hosts: a, set: {load: 20%}})");
  Timeline timeline(experiment, experiment.script);
  EXPECT_EQ(changes_of(timeline),
            (std::vector<std::string>{"1 load 10%", "1 clock +1 s", "2 load 20%", "3 clock -1 s"}));
}

TEST(Timeline, RepeatsCountFromTheTaskThatTheyFollow) {
  const Experiment experiment =
      with_events("  - {after: j, at: 1 s, every: 2 s, until: 5 s, hosts: b, set: {load: 1%}}");
  Timeline timeline(experiment, experiment.script);
  EXPECT_EQ(timeline.next_time(), kNever);
  timeline.meet(0, Instant(10s));
  EXPECT_EQ(changes_of(timeline), (std::vector<std::string>{"13 load 1%", "15 load 1%"}));
  EXPECT_TRUE(timeline.only_repeats());
}

TEST(Timeline, ADrawnHostLeavesTheOtherGroups) {
  const Experiment experiment = with_events("  - {every: 1 s, partition: [{one_of: all}, all]}");
  Timeline timeline(experiment, experiment.script);
  std::set<HostId> drawn;
  for (int time = 0; time < 50; ++time) {
    const HostPartition partition = timeline.take().partitions->at(0);
    const HostId alone = *drawn.insert(partition.groups.at(0).at(0)).first;
    ASSERT_EQ(partition.groups.at(1).size(), 2U);
    EXPECT_TRUE(partition.separates(partition.groups[1][0], alone));
    EXPECT_FALSE(partition.separates(partition.groups[1][0], partition.groups[1][1]));
  }
  EXPECT_EQ(drawn.size(), 3U);
}

TEST(Shrink, KeepsJustWhatIsNeeded) {
  std::vector<int> all(100);
  std::iota(all.begin(), all.end(), 0);
  int tries = 0;
  const auto has_both = [&](const std::vector<int>& items) {
    ++tries;
    return std::ranges::count(items, 17) + std::ranges::count(items, 80) == 2;
  };
  EXPECT_EQ(shrink(all, has_both), (std::vector{17, 80}));
  EXPECT_LT(tries, 40);
  EXPECT_TRUE(shrink(all, [](const std::vector<int>&) { return true; }).empty());
}

}  // namespace
}  // namespace vgrid
