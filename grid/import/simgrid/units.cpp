#include "grid/import/simgrid/units.h"

#include <fmt/format.h>

#include <cmath>
#include <map>

#include "core/errors.h"
#include "core/text.h"
#include "grid/import/notes.h"
#include "grid/import/sketch.h"
#include "grid/import/source.h"

namespace vgrid::importer {
namespace {

using UnitTable = std::map<std::string, double, std::less<>>;

void add_multiples(UnitTable& units, const std::string& unit, double worth, double step,
                   std::initializer_list<const char*> prefixes) {
  units[unit] = worth;
  for (const char* prefix : prefixes) units[prefix + unit] = worth *= step;
}

double with_unit(std::string_view text, const UnitTable& units, double bare, const char* example) {
  const auto number = take_number(text);
  if (!number || *number < 0) throw InputError(fmt::format("expected a quantity such as {}", example));
  if (text.empty()) return *number * bare;
  const auto unit = units.find(text);
  if (unit == units.end()) {
    throw InputError(fmt::format("SimGrid has no unit {} for this; write it like {}", shown(text), example));
  }
  return *number * unit->second;
}

}  // namespace

Duration simgrid_latency(std::string_view text) {
  static const UnitTable units{{"w", 604800}, {"d", 86400}, {"h", 3600},  {"m", 60},    {"s", 1},
                               {"ms", 1e-3},  {"us", 1e-6}, {"ns", 1e-9}, {"ps", 1e-12}};
  return latency_of(with_unit(text, units, 1, "50us"));
}

BitRate simgrid_bandwidth(std::string_view text, double bare) {
  static const UnitTable units = [] {
    UnitTable made;
    for (const auto& [unit, bits] : {std::pair{"bps", 1.0}, {"Bps", 8.0}}) {
      add_multiples(made, unit, bits, 1000, {"k", "M", "G", "T", "P", "E", "Z", "Y"});
      add_multiples(made, unit, bits, 1000, {"K"});
      add_multiples(made, unit, bits, 1024, {"Ki", "Mi", "Gi", "Ti", "Pi", "Ei", "Zi", "Yi"});
    }
    return made;
  }();
  return bandwidth_of(with_unit(text, units, 8 * bare, "125MBps"));
}

double simgrid_speed(std::string_view text, double bare) {
  static const UnitTable units = [] {
    UnitTable made;
    add_multiples(made, "f", 1, 1000, {"k", "M", "G", "T", "P", "E", "Z", "Y"});
    add_multiples(made, "flops", 1, 1000, {"kilo", "mega", "giga", "tera", "peta", "exa", "zeta", "yotta"});
    return made;
  }();
  return with_unit(text, units, bare, "1Gf");
}

std::uint64_t simgrid_count(std::string_view text) {
  const auto number = as_number(text);
  if (!number || *number < 0 || *number != std::floor(*number)) throw InputError("expected a whole number");
  if (*number >= 1e15) throw InputError("the number is too large");
  return static_cast<std::uint64_t>(*number);
}

std::vector<RadicalSpan> simgrid_radical(std::string_view text) {
  std::vector<RadicalSpan> spans;
  for (const std::string_view part : split(text, ',')) {
    const auto ends = split(part, '-');
    if (ends.size() > 2) throw InputError("expected ranges such as 0-9,15");
    spans.push_back({simgrid_count(ends.front()), simgrid_count(ends.back())});
    if (spans.back().last < spans.back().first) throw InputError("the range runs backwards");
  }
  return spans;
}

}  // namespace vgrid::importer
