// Quantities as SimGrid's files write them. Each parser throws an InputError that says what is wrong.
#pragma once

#include <string_view>
#include <vector>

#include "core/units.h"

namespace vgrid::importer {

Duration simgrid_latency(std::string_view text);
/// A number with no unit counts `bare` bytes, or flops, per second.
BitRate simgrid_bandwidth(std::string_view text, double bare);
double simgrid_speed(std::string_view text, double bare);

std::uint64_t simgrid_count(std::string_view text);

struct RadicalSpan {
  std::uint64_t first;
  std::uint64_t last;
};
/// "0-9,15".
std::vector<RadicalSpan> simgrid_radical(std::string_view text);

}  // namespace vgrid::importer
