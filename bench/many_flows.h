// The flows that vgrid's flow model and SimGrid are timed on. Each has its own two hosts, and crosses from
// its site through a router to one of the 99 others. All start at once, and all their sizes differ.
#pragma once

#include <cstddef>

namespace many_flows {

constexpr int kSites = 100;
constexpr double kLanRate = 1e9;
constexpr double kLanLatency = 25e-6;
constexpr double kWanRate = 1e9;
constexpr double kWanLatency = 5e-3;

constexpr int source_site(int flow) { return flow % kSites; }
constexpr int target_site(int flow) { return (flow + 1 + flow / kSites * 37 % (kSites - 1)) % kSites; }
constexpr std::size_t size_of(int flow) { return 50'000 + flow * 7919L % 100'003; }

}  // namespace many_flows
