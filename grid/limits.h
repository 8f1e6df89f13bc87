// Limits on an experiment file, far above real use. Input past one is refused before it costs time.
#pragma once

#include <chrono>
#include <cstddef>

namespace vgrid::limits {

constexpr std::size_t kFileBytes = 16 << 20;
constexpr std::size_t kNesting = 100;
/// Values, and bytes of text, once aliases and variables are filled in.
constexpr std::size_t kValues = 2'000'000;
constexpr std::size_t kTextBytes = 64 << 20;
constexpr std::size_t kHosts = 1'000'000;
constexpr std::size_t kSitesAndRouters = 30'000;
constexpr std::size_t kFabricLinks = 1'000'000;
constexpr std::size_t kInstances = 1'000'000;
constexpr std::size_t kComponents = 10'000;
/// Rows of all traces together.
constexpr std::size_t kTracePoints = 2'000'000;
/// Links and hosts that all events and traces name together.
constexpr std::size_t kTargets = 10'000'000;
constexpr std::chrono::days kClockStep{3650};
/// In parts per million.
constexpr int kDrift = 100'000;
constexpr std::size_t kMetrics = 100;
constexpr std::size_t kRunsOfSweep = 100'000;
constexpr int kCores = 1024;
constexpr std::size_t kWorkers = 4096;
/// With the names of the components that it lies in, so this also bounds how deep they nest.
constexpr std::size_t kTaskNameLength = 128;
/// The kernel's limit on a host name.
constexpr std::size_t kHostNameLength = 64;

}  // namespace vgrid::limits
