#include "grid/routes.h"

#include <gtest/gtest.h>
#include <netinet/in.h>

#include <map>

#include "core/errors.h"
#include "grid/directory.h"
#include "grid/load.h"

namespace vgrid {
namespace {

struct FabricSite {
  FabricSite(const std::string& fabric, int hosts)
      : experiment(parse_experiment(
            "vgrid: 1\nsites: {s: {hosts: 'n[1-" + std::to_string(hosts) + "]', fabric: " + fabric + "}}",
            "/usr/test.yaml", {})) {}

  NodeId host(int number) const { return directory.node("n" + std::to_string(number)); }
  std::size_t links_between(int from, int to) { return routes.path(host(from), host(to)).size(); }
  double paths_between(int from, int to) { return routes.count_paths(host(from), host(to)); }

  Experiment experiment;
  Directory directory{experiment.grid};
  Routes routes{experiment.grid};
};

TEST(Fabric, AFatTreeHasTheSwitchesLinksAndPathsOfItsPaper) {
  FabricSite tree("{kind: fat-tree, ports: 8}", 128);
  EXPECT_EQ(tree.experiment.grid.nodes.size(), 128 + 5 * 8 * 8 / 4);
  EXPECT_EQ(tree.experiment.grid.links.size(), 3 * 128);
  EXPECT_EQ(tree.paths_between(1, 4), 1);
  EXPECT_EQ(tree.paths_between(1, 16), 4);
  EXPECT_EQ(tree.paths_between(1, 128), 16);
}

TEST(Fabric, ATorusWrapsRound) {
  FabricSite torus("{kind: torus, dimensions: [5, 5]}", 25);
  EXPECT_EQ(torus.links_between(1, 25), 2 + 2);
  EXPECT_EQ(torus.links_between(1, 13), 2 + 4);
  EXPECT_EQ(torus.paths_between(1, 13), 6);
}

TEST(Fabric, NoWayThroughADragonflyTakesMoreThanThreeLinksBetweenSwitches) {
  FabricSite fly("{kind: dragonfly, groups: 9, switches: 4}", 36);
  for (int from = 1; from <= 36; ++from) {
    for (int to = 1; to < from; ++to) EXPECT_LE(fly.links_between(from, to), 2 + 3);
  }
}

TEST(Fabric, RefusesWhatCannotBeBuilt) {
  EXPECT_THROW(FabricSite("{kind: fat-tree, ports: 4}", 17), InputError);
  EXPECT_THROW(FabricSite("{kind: fat-tree, ports: 5}", 1), InputError);
  EXPECT_THROW(FabricSite("{kind: torus, dimensions: [1000, 1000, 1000]}", 1), InputError);
  EXPECT_THROW(FabricSite("{kind: torus, dimensions: 4, ports: 4}", 1), InputError);
}

TEST(EqualPaths, ShareFlowsEvenlyThroughTwoChoices) {
  FabricSite tree("{kind: fat-tree, ports: 8}", 128);
  std::map<std::vector<LinkId>, int> flows;
  for (std::uint16_t port = 1; port <= 16000; ++port) {
    const Flow flow{IPPROTO_TCP, {kLoopback, port}, {kLoopback, 80}};
    ++flows[tree.routes.path(tree.host(1), tree.host(128), flow.hash())];
  }
  EXPECT_EQ(flows.size(), 16);
  // The standard deviation is 31.
  for (const auto& [path, count] : flows) EXPECT_NEAR(count, 1000, 120);
}

TEST(EqualPaths, LeaveOutALinkThatIsDown) {
  FabricSite tree("{kind: fat-tree, ports: 4}", 16);
  tree.routes.set_latency(tree.routes.path(tree.host(1), tree.host(16))[1], std::nullopt);
  EXPECT_EQ(tree.paths_between(1, 16), 2);
  EXPECT_EQ(tree.paths_between(3, 16), 4);
}

}  // namespace
}  // namespace vgrid
