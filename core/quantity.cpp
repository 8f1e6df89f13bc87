#include "core/quantity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <vector>

#include "core/errors.h"
#include "core/text.h"

namespace vgrid {
namespace {

struct Unit {
  std::string name;
  long double worth;
};

struct Dimension {
  const char* name;
  const char* example;
  long double limit;
  std::vector<Unit> units;
};

constexpr long double kDay = 86400e9L;

const Dimension& durations() {
  static const Dimension dimension{"time",
                                   "10 ms",
                                   36500 * kDay,
                                   {{"ns", 1},
                                    {"us", 1e3},
                                    {"µs", 1e3},
                                    {"μs", 1e3},
                                    {"ms", 1e6},
                                    {"s", 1e9},
                                    {"sec", 1e9},
                                    {"min", 60e9},
                                    {"h", 3600e9},
                                    {"d", kDay},
                                    {"days", kDay}}};
  return dimension;
}

const Dimension& sizes() {
  static const Dimension dimension{"size",
                                   "64 MiB",
                                   1e18L,
                                   {{"B", 1},
                                    {"kB", 1e3},
                                    {"MB", 1e6},
                                    {"GB", 1e9},
                                    {"TB", 1e12},
                                    {"KiB", 0x1p10},
                                    {"MiB", 0x1p20},
                                    {"GiB", 0x1p30},
                                    {"TiB", 0x1p40}}};
  return dimension;
}

const Dimension& rates() {
  static const Dimension dimension = [] {
    Dimension made{"rate", "100 Mbit/s", 1e15L, {}};
    for (const Unit& size : sizes().units) {
      const std::string prefix = size.name.substr(0, size.name.size() - 1);
      for (const char* bits : {"bit/s", "bits/s", "bit", "bps", "b/s"}) {
        made.units.push_back({prefix + bits, size.worth});
      }
      for (const char* bytes : {"B/s", "Bps"}) made.units.push_back({prefix + bytes, size.worth * 8});
    }
    return made;
  }();
  return dimension;
}

struct Written {
  long double number;
  std::string_view unit;
};

Written take_apart(std::string_view text, const Dimension& dimension) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  long double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || !std::isfinite(number)) {
    throw InputError(fmt::format("\"{}\" is not a {} such as {}", text, dimension.name, dimension.example));
  }
  if (number < 0) throw InputError(fmt::format("\"{}\" is negative", text));
  std::string_view unit = trimmed({rest, text.end()});
  // The no-break spaces that word processors put before a unit.
  for (const std::string_view space : {"\u00a0", "\u202f"}) {
    if (unit.starts_with(space)) unit.remove_prefix(space.size());
  }
  if (unit.empty()) throw InputError(fmt::format("{} needs a unit, as in {}", text, dimension.example));
  if (unit.starts_with(',')) {
    throw InputError(
        fmt::format("the comma in \"{}\" is ambiguous; write decimals with a point, and no grouping", text));
  }
  return {number, unit};
}

// Letter case is free, except where it alone tells bits from bytes.
long double worth_of(std::string_view written, const Dimension& dimension) {
  std::vector<const Unit*> alike;
  std::vector<std::string> names;
  for (const Unit& unit : dimension.units) {
    if (lower_case(unit.name) == lower_case(written)) alike.push_back(&unit);
    names.push_back(unit.name);
  }
  if (alike.empty()) {
    const std::string near = suggestion(written, names);
    throw InputError(fmt::format("\"{}\" is not a unit of {}{}", written, dimension.name,
                                 near.empty() ? fmt::format("; write it like {}", dimension.example) : near));
  }
  if (alike.size() == 1) return alike[0]->worth;
  for (const Unit* unit : alike) {
    const bool kilo = written[0] == 'K' && unit->name.substr(1) == written.substr(1);
    if (unit->name == written || kilo) return unit->worth;
  }
  throw InputError(fmt::format("\"{}\" is ambiguous: write {} for bits or {} for bytes", written,
                               alike[0]->name, alike[1]->name));
}

long double parse(std::string_view text, const Dimension& dimension) {
  const Written written = take_apart(text, dimension);
  const long double value = written.number * worth_of(written.unit, dimension);
  if (value > dimension.limit) throw InputError(fmt::format("\"{}\" is too large", trimmed(text)));
  return value;
}

// The largest of `units` that gives a whole number.
std::string in_whole_units(std::uint64_t value, const Dimension& dimension,
                           std::initializer_list<const char*> units) {
  const char* chosen = *units.begin();
  std::uint64_t worth = 1;
  for (const char* name : units) {
    const auto candidate = static_cast<std::uint64_t>(worth_of(name, dimension));
    if (value >= candidate && value % candidate == 0) {
      chosen = name;
      worth = candidate;
    }
  }
  return fmt::format("{} {}", value / worth, chosen);
}

}  // namespace

Duration parse_duration(std::string_view text) { return Duration(std::llround(parse(text, durations()))); }

Bytes parse_size(std::string_view text) {
  return {static_cast<std::uint64_t>(std::llround(parse(text, sizes())))};
}

BitRate parse_rate(std::string_view text) {
  const BitRate rate{static_cast<std::uint64_t>(std::llround(parse(text, rates())))};
  if (rate.per_second == 0) throw InputError("a rate must be at least 1 bit/s");
  return rate;
}

double parse_factor(std::string_view text) {
  const auto factor = static_cast<double>(parse(text, {"factor", "0.5x", 1e6, {{"x", 1}, {"×", 1}}}));
  if (factor < 1e-6) throw InputError("a factor must be at least 0.000001x");
  return factor;
}

double parse_power(std::string_view text) {
  return static_cast<double>(parse(text, {"power", "100 W", 1e12, {{"W", 1}, {"kW", 1e3}}}));
}

double parse_share(std::string_view text) {
  if (trimmed(text) == "0") return 0;
  return static_cast<double>(parse(text, {"share", "0.1%", 1, {{"%", 0.01L}}}));
}

double parse_flop_rate(std::string_view text) {
  Dimension dimension{"speed", "2 Gflop/s", 1e16L, {}};
  for (const Unit& prefix : {Unit{"", 1}, {"k", 1e3}, {"M", 1e6}, {"G", 1e9}, {"T", 1e12}}) {
    for (const char* name : {"flop/s", "flops"})
      dimension.units.push_back({prefix.name + name, prefix.worth});
  }
  const auto rate = static_cast<double>(parse(text, dimension));
  if (rate < 1e4) throw InputError("a speed must be at least 10 kflop/s");
  return rate;
}

Date parse_date(std::string_view text) {
  const std::string lower = lower_case(trimmed(text));
  for (const char* format : {"%Y-%m-%dt%T%z", "%Y-%m-%dt%Tz", "%Y-%m-%dt%T", "%Y-%m-%d %T%z", "%Y-%m-%d %Tz",
                             "%Y-%m-%d %T", "%Y-%m-%d"}) {
    std::tm parts{};
    const char* rest = strptime(lower.c_str(), format, &parts);
    if (!rest || *rest) continue;
    const std::chrono::year_month_day day(std::chrono::year(parts.tm_year + 1900),
                                          std::chrono::month(parts.tm_mon + 1),
                                          std::chrono::day(parts.tm_mday));
    if (!day.ok() || parts.tm_year < 71 || parts.tm_year > 250) break;
    const std::chrono::seconds offset(parts.tm_gmtoff);
    return Date(std::chrono::seconds(timegm(&parts)) - offset);
  }
  throw InputError(fmt::format("\"{}\" is not a date from 1971 to 2150, written like 2030-01-01T00:00:00Z",
                               trimmed(text)));
}

bool is_duration(std::string_view text) {
  const std::size_t digit = text.find_last_of("0123456789");
  if (digit == std::string_view::npos || trimmed(text.substr(digit + 1)).empty()) return false;
  const std::string unit = lower_case(take_apart(text, sizes()).unit);
  return std::ranges::any_of(durations().units, [&](const Unit& known) { return known.name == unit; });
}

std::optional<Magnitudes> magnitudes_of(const std::vector<std::string>& texts) {
  using Text = std::string_view;
  const std::array<std::pair<double (*)(Text), bool>, 7> kinds{{
      {[](Text text) { return to_number(text).value(); }, true},
      {parse_factor, true},
      {parse_flop_rate, true},
      {[](Text text) { return static_cast<double>(parse_rate(text).per_second); }, true},
      {[](Text text) { return to_seconds(parse_duration(text)); }, false},
      {[](Text text) { return static_cast<double>(parse_size(text).count); }, false},
      {parse_share, false},
  }};
  for (const auto& [parse, is_resource] : kinds) {
    try {
      std::vector<double> numbers;
      std::ranges::transform(texts, std::back_inserter(numbers), parse);
      return Magnitudes{numbers,
                        is_resource && std::ranges::all_of(numbers, [](double one) { return one > 0; })};
    } catch (const std::exception&) {
      // They are of another kind.
    }
  }
  return std::nullopt;
}

std::string to_text(Duration span) {
  if (span == 0s) return "0 s";
  return in_whole_units(span.count(), durations(), {"ns", "us", "ms", "s", "min", "h", "d"});
}

std::string to_text(Bytes size) {
  return in_whole_units(size.count, sizes(), {"B", "kB", "KiB", "MB", "MiB", "GB", "GiB"});
}

std::string to_text(BitRate rate) {
  return in_whole_units(rate.per_second, rates(), {"bit/s", "kbit/s", "Mbit/s", "Gbit/s"});
}

std::string to_text(Date date) {
  const std::time_t seconds = std::chrono::floor<std::chrono::seconds>(date).time_since_epoch().count();
  std::tm parts{};
  std::string text(32, '\0');
  text.resize(std::strftime(text.data(), text.size(), "%FT%TZ", gmtime_r(&seconds, &parts)));
  return text;
}

std::string share_text(double share) { return fmt::format("{:.15g}%", share * 100); }

}  // namespace vgrid
