// Quantities as users write them, and back. Parsers throw an InputError that says how to mend the text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.h"

namespace vgrid {

Duration parse_duration(std::string_view text);
Bytes parse_size(std::string_view text);
BitRate parse_rate(std::string_view text);
/// "0.5x" gives 0.5.
double parse_factor(std::string_view text);
/// "30%" gives 0.3.
double parse_share(std::string_view text);
/// "2 Gflop/s" gives 2e9.
double parse_flop_rate(std::string_view text);
/// "1.5 kW" gives 1500.
double parse_power(std::string_view text);
/// "2030-01-01T00:00:00Z"; the time of day and the zone may be left out.
Date parse_date(std::string_view text);

bool is_duration(std::string_view text);

struct Magnitudes {
  /// In seconds, bytes, bits per second and so on.
  std::vector<double> numbers;
  /// Whether twice as much could do twice the work: counts, speeds and rates, all above zero.
  bool are_resources;
};
/// Nothing unless all are plain numbers, or quantities of one kind.
std::optional<Magnitudes> magnitudes_of(const std::vector<std::string>& texts);

// Each of these gives text that parses to the same value.
std::string to_text(Duration span);
std::string to_text(Bytes size);
std::string to_text(BitRate rate);
std::string to_text(Date date);
std::string share_text(double share);

}  // namespace vgrid
