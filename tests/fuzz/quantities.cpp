#include <cmath>

#include "core/quantity.h"
#include "fuzzing.h"

using namespace vgrid;

void try_text(const std::string& text) {
  const auto comes_back = [&](auto parse) {
    if_taken([&] { return parse(text); }, [&](auto value) { promise(parse(to_text(value)) == value); });
  };
  comes_back(parse_duration);
  comes_back(parse_size);
  comes_back(parse_rate);
  comes_back(parse_date);
  if_taken([&] { return parse_share(text); }, [](double share) { promise(share >= 0 && share <= 1); });
  for (const auto parse : {parse_factor, parse_flop_rate})
    if_taken([&] { return parse(text); }, [](double value) { promise(std::isfinite(value) && value > 0); });
}
