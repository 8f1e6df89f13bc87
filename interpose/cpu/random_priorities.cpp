#include "interpose/cpu/random_priorities.h"

#include <cmath>

namespace vgrid {
namespace {

/// Each power of ten between the two is as likely.
double draw_between(double least, double most, RandomStream& random) {
  return least * std::pow(most / least, random.fraction());
}

}  // namespace

RandomPriorities::RandomPriorities(RandomStream random)
    : random_(random), chance_of_drop_(draw_between(1.0 / 256, 1.0 / 2, random_)) {}

std::int64_t RandomPriorities::draw() { return static_cast<std::int64_t>(random_.next() >> 1); }

std::optional<RandomPriorities::Drop> RandomPriorities::step() {
  constexpr double kChanceOfPause = 0.25;
  if (random_.fraction() >= chance_of_drop_) return std::nullopt;
  return Drop{-++drops_,
              random_.fraction() < kChanceOfPause ? scaled(1us, draw_between(1, 1000, random_)) : 0s};
}

}  // namespace vgrid
