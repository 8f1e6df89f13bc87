// Max-min rates, held against their definition.
#include "netsim/flow/sharing.h"

#include <gtest/gtest.h>

#include <algorithm>

#include <deque>
#include <map>

#include "core/random.h"

namespace vgrid::flow {
namespace {

struct RoutedFlow {
  Sharing::Flow flow{[] {}};
  std::vector<Sharing::Resource*> route;
};

// Rates are max-min fair exactly if none overloads a resource, and each is the largest on one that is full.
void expect_fair(const std::deque<RoutedFlow>& flows, bool may_have_room = false) {
  std::map<Sharing::Resource*, std::pair<double, double>> sum_and_most;
  for (const auto& [flow, route] : flows) {
    for (Sharing::Resource* resource : route) {
      auto& [sum, most] = sum_and_most[resource];
      sum += flow.rate();
      most = std::max(most, flow.rate());
    }
  }
  for (const auto& [resource, load] : sum_and_most) ASSERT_LE(load.first, resource->capacity() * (1 + 1e-6));
  for (const RoutedFlow& routed : flows) {
    const auto limits = [&](Sharing::Resource* resource) {
      const auto [sum, most] = sum_and_most[resource];
      return sum >= resource->capacity() * (1 - 1e-6) && routed.flow.rate() >= most * (1 - 1e-6);
    };
    ASSERT_TRUE(routed.route.empty() ||
                (may_have_room ? routed.flow.rate() > 0 : std::ranges::any_of(routed.route, limits)));
  }
}

/// Every tenth settling has no limit.
void change_at_random(std::size_t most_flows) {
  RandomStream random(1, "changes");
  const auto capacity = [&] { return std::array{1e6, 1e9, 1e9, 2e9, 1e11}[random.next() % 5]; };
  Sharing sharing;
  std::deque<Sharing::Resource> resources;
  for (int i = 0; i < 40; ++i) resources.emplace_back(capacity(), i);
  std::deque<RoutedFlow> flows(60);
  for (int round = 0; round < 20000 && !testing::Test::HasFailure(); ++round) {
    for (std::uint64_t changes = 1 + random.next() % 3; changes > 0; --changes) {
      auto& [flow, route] = flows[random.next() % flows.size()];
      if (random.next() % 8 == 0) {
        sharing.resize(resources[random.next() % resources.size()], capacity());
      } else if (flow.is_active()) {
        sharing.remove(flow);
        route.clear();
      } else {
        for (std::size_t i = random.next() % 40; i < 40; i += 1 + random.next() % 25)
          route.push_back(&resources[i]);
        sharing.add(flow, route);
      }
    }
    sharing.settle(round % 10 == 0 ? SIZE_MAX : most_flows);
    expect_fair(flows, round % 10 != 0 && sharing.has_put_off());
  }
}

TEST(Sharing, RatesStayFairThroughRandomChanges) { change_at_random(SIZE_MAX); }

TEST(Sharing, WhatIsPutOffOverloadsNothingAndIsMadeUp) { change_at_random(3); }

TEST(Sharing, AChangeDoesNotCrossAResourceWithRoomToSpare) {
  Sharing sharing;
  Sharing::Resource backbone(1e6, 0);
  std::deque<Sharing::Resource> edges;
  std::deque<RoutedFlow> flows(1001);
  for (int i = 0; i < 1000; ++i) sharing.add(flows[i].flow, {&edges.emplace_back(10, i + 1), &backbone});
  EXPECT_EQ(sharing.settle(), 1000);
  sharing.add(flows[1000].flow, {&edges[7], &backbone});
  EXPECT_EQ(sharing.settle(), 2);
  EXPECT_EQ(flows[7].flow.rate(), 5);
}

}  // namespace
}  // namespace vgrid::flow
