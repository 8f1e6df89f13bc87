// How a grid is spread over workers.
#include "coordinator/sync/partitioner.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "core/errors.h"
#include "grid/directory.h"
#include "grid/load.h"

namespace vgrid {
namespace {

/// Sites s0, s1... in a row, joined by the links l0, l1...
struct RowOfSites {
  struct Site {
    int hosts;
    std::string keys;
  };

  RowOfSites(const std::vector<Site>& sites, const std::vector<std::string>& latencies,
             const std::string& rest = "jobs: {j: {hosts: all, run: x}}") {
    std::string text = "vgrid: 1\nsites:\n";
    for (std::size_t i = 0; i < sites.size(); ++i)
      text += fmt::format("  s{}: {{hosts: 'n[1-{}]', {}}}\n", i, sites[i].hosts, sites[i].keys);
    text += "links:\n";
    for (std::size_t i = 0; i < latencies.size(); ++i) {
      text += fmt::format("  l{0}: {{between: [s{0}, s{1}], bandwidth: 1 Gbit/s, latency: {2}}}\n", i, i + 1,
                          latencies[i]);
    }
    experiment = parse_experiment(text + rest, "test.yaml");
  }

  /// Returns the lookahead.
  Duration spread_over(std::size_t workers) {
    partition = partition_grid(experiment, workers);
    return partition.lookahead;
  }

  std::size_t worker_of(std::string_view name) const {
    return partition.worker_of(Directory(experiment.grid).node(name));
  }

  std::vector<int> hosts_of_each_worker() const {
    std::vector<int> counts(partition.workers);
    for (const auto& host : experiment.grid.hosts) ++counts[partition.worker_of(host.node)];
    return counts;
  }

  Experiment experiment;
  Partition partition;
};

TEST(Partitioner, TheLongestLinksAreCutAndTheShortestOfThemIsTheLookahead) {
  RowOfSites row({{2}, {2}, {2}, {2}}, {"200 us", "800 us", "400 us"});
  EXPECT_EQ(row.spread_over(2), 800us);
  EXPECT_EQ(row.hosts_of_each_worker(), (std::vector{4, 4}));
  EXPECT_EQ(row.spread_over(4), 200us);
  EXPECT_EQ(row.hosts_of_each_worker(), (std::vector{2, 2, 2, 2}));
}

TEST(Partitioner, ASiteIsSplitOnlyForALargeGain) {
  RowOfSites equal({{10}, {10}, {10}}, {"5 ms", "5 ms"});
  equal.spread_over(2);
  EXPECT_EQ(equal.hosts_of_each_worker(), (std::vector{20, 10}));
  RowOfSites unequal({{100}, {4}}, {"5 ms"});
  EXPECT_EQ(unequal.spread_over(4), 25us);
  EXPECT_EQ(unequal.hosts_of_each_worker(), (std::vector{26, 26, 26, 26}));
}

TEST(Partitioner, HostsThatRunNothingWeighNothing) {
  RowOfSites row({{500}, {2}, {2}}, {"5 ms", "5 ms"}, "jobs: {j: {hosts: [s1, s2], run: x}}");
  row.spread_over(2);
  EXPECT_EQ(row.hosts_of_each_worker(), (std::vector{502, 2}));
}

TEST(Partitioner, ALinkThatCanHaveNoLatencyIsNeverCut) {
  for (const auto& [latency, change] :
       {std::pair{"0 s", "loss: 1%"}, {"5 ms", "latency: 0 s"}, {"5 ms", "jitter: 3 ms"}}) {
    const std::string rest = fmt::format(
        "jobs: {{j: {{hosts: all, run: x}}}}\nevents: [{{at: 1 s, link: l0, set: {{{}}}}}]", change);
    RowOfSites row({{1}, {1}}, {latency}, rest);
    row.spread_over(2);
    EXPECT_EQ(row.worker_of("s0"), row.worker_of("s1")) << change;
    EXPECT_THROW(RowOfSites({{1, "worker: 0"}, {1, "worker: 1"}}, {latency}, rest).spread_over(2),
                 InputError);
  }
}

TEST(Partitioner, PinsAreKeptEvenWhereTheyCutAShortLinkAndHoldForNestedSites) {
  RowOfSites row({{2, "worker: 1, sites: {annex: {hosts: x}}"}, {2, "worker: 0"}, {2}}, {"10 us", "800 us"});
  EXPECT_EQ(row.spread_over(2), 10us);
  EXPECT_EQ(row.worker_of("n2.s0"), 1U);
  EXPECT_EQ(row.worker_of("x"), 1U);
  EXPECT_EQ(row.worker_of("n2.s1"), 0U);
}

}  // namespace
}  // namespace vgrid
