// Interval arithmetic, held against brute force.
#include "interpose/busywait/range.h"

#include <gtest/gtest.h>

#include <bit>
#include <random>

namespace vgrid::busywait {
namespace {

/// A value in each of some periods, and the range that is claimed for it.
struct Values {
  std::vector<std::uint64_t> values;
  Range range;
};

class RandomValues {
 public:
  explicit RandomValues(unsigned seed) : random_(seed), last_(random_() % 40), arithmetic_(last_) {}

  Values make(int depth) {
    constexpr std::array<std::size_t, 5> kSizes{1, 2, 4, 8, 8};
    const std::size_t size = kSizes[random_() % kSizes.size()];
    if (depth == 0) return progression(number(), random_() % 2 ? number() : random_() % 9, size);
    const auto op = static_cast<Op>(pick(Op::cut, Op::to_real));
    const bool shifts = op == Op::shift_left || op == Op::shift_right || op == Op::shift_signed;
    const Values b = shifts          ? progression(random_() % (8 * size), 0, 8)
                     : random_() % 3 ? progression(number(), 0, 8)
                                     : make(depth - 1);
    const Values result = combine(op, size, make(depth - 1), b);
    if (op != Op::to_real) return result;
    return combine(static_cast<Op>(pick(Op::truncate, Op::unordered)), 8, result,
                   combine(Op::to_real, 8, make(depth - 1), b));
  }

 private:
  int pick(Op first, Op last) { return std::uniform_int_distribution(int(first), int(last))(random_); }

  /// Mostly near the places where something wraps.
  std::uint64_t number() {
    const std::uint64_t near =
        random_() % 4 == 0 ? random_() >> random_() % 64 : 1ULL << random_() % 9 * 8 % 64;
    return (random_() % 2 ? near : -near) / (1 + random_() % 2) - random_() % 3 * (random_() % 20);
  }

  Values progression(std::uint64_t first, std::uint64_t step, std::size_t size) {
    Values series{{}, arithmetic_.progression(first, step, size)};
    for (std::uint64_t n = 0; n <= last_; ++n) series.values.push_back(cut(first + n * step, size));
    return series;
  }

  Values combine(Op op, std::size_t size, const Values& a, const Values& b) {
    Values series{{}, arithmetic_.apply(op, size, a.range, b.range)};
    for (std::uint64_t n = 0; n <= last_; ++n)
      series.values.push_back(apply(op, size, a.values[n], b.values[n]));
    return series;
  }

  std::mt19937_64 random_;
  std::uint64_t last_;
  RangeArithmetic arithmetic_;
};

bool encloses(const Range& range, std::uint64_t n, std::uint64_t value) {
  const auto real = std::bit_cast<double>(value);
  const unsigned exact = std::min<unsigned>(range.exact_bits, 8 * range.size);
  const std::uint64_t off_the_line = range.first + n * range.step - value;
  return value == cut(value, range.size) && cut(value - range.low, range.size) <= range.span &&
         (exact == 0 || off_the_line << (64 - exact) == 0) &&
         (!range.is_real || (real >= range.least && real <= range.most));
}

TEST(Range, EnclosesEveryValueOfRandomExpressions) {
  int constant = 0;
  for (unsigned seed = 0; seed < 30000; ++seed) {
    const auto [values, range] = RandomValues(seed).make(1 + seed % 3);
    for (std::size_t n = 0; n < values.size(); ++n)
      ASSERT_TRUE(encloses(range, n, values[n])) << "seed " << seed;
    constant += range.is_constant();
  }
  // Ranges that took in everything would pass too.
  EXPECT_GT(constant, 10000);
}

TEST(Range, AMaskedCounterIsSteadyForEverIfItMovesByTheMask) {
  const RangeArithmetic arithmetic(1ULL << 50);
  EXPECT_TRUE(arithmetic.apply(Op::bit_and, 4, arithmetic.progression(5, 8, 4), Range::of(7)).is_constant());
  EXPECT_FALSE(arithmetic.apply(Op::bit_and, 4, arithmetic.progression(5, 4, 4), Range::of(7)).is_constant());
}

}  // namespace
}  // namespace vgrid::busywait
