// How a host's TCP is tuned.
#pragma once

#include <array>
#include <string_view>

#include "core/units.h"

namespace vgrid {

enum class Congestion { cubic, reno };
/// As Linux calls them, in the order of the enum.
constexpr std::array<std::string_view, 2> kCongestionNames{"cubic", "reno"};

struct TcpSettings {
  Congestion congestion = Congestion::cubic;
  /// The most that buffers grow to by themselves, and the most that a program can ask for.
  Bytes buffer_limit{16 << 20};
};

}  // namespace vgrid
