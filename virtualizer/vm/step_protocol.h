// What the worker and the plugin inside QEMU say to each other. Times are on QEMU's virtual clock, in ns.
#pragma once

#include <cstddef>
#include <cstdint>

namespace vgrid::vm {

/// Followed, in the same packet, by bytes for the agent.
struct StepOrder {
  /// The clock jumps here first.
  std::int64_t from;
  /// The guest stops here, or as soon as it is idle.
  std::int64_t until;
  /// An instruction takes 2 to the power of this, in nanoseconds.
  std::int32_t shift;
  /// How many frames are on their way through the switch to the guest.
  std::uint32_t frames;
};
constexpr std::size_t kMostBytesInOrder = 32768;

struct StepReport {
  std::int64_t now;
  /// When the guest next has work, if nothing reaches it.
  std::int64_t wake;
  /// The part of the step that instructions took.
  std::int64_t busy;
  /// How many frames are on their way through the switch from the guest.
  std::uint64_t frames;
};

}  // namespace vgrid::vm
