// Interval arithmetic: what is certain about a value over many periods of a loop.
//
// A range may be wider than the values that occur, but never narrower. So a test whose range is a single
// value has that outcome in every one of the periods, whether or not it is monotonic in time.
#pragma once

#include <optional>

#include "interpose/busywait/expressions.h"

namespace vgrid::busywait {

/// Two facts about one value, which both hold: an arithmetic progression of its low bits, and an interval.
struct Range {
  /// In bytes.
  std::uint8_t size = 8;
  /// In the nth period, this many of the value's lowest bits are those of `first + n * step`.
  std::uint8_t exact_bits = 0;
  /// The value is a double from `least` to `most`.
  bool is_real = false;
  std::uint64_t first = 0;
  std::uint64_t step = 0;
  /// The value lies from `low` to `low + span`, which may wrap round.
  std::uint64_t low = 0;
  std::uint64_t span = ~0ULL;
  double least = 0;
  double most = 0;

  static Range of(std::uint64_t value, std::size_t size = 8);
  static Range any(std::size_t size);
  bool is_constant() const { return span == 0; }
};

/// Works out an operation's range from those of its operands, over the periods numbered from 0 to `last`.
class RangeArithmetic {
 public:
  explicit RangeArithmetic(std::uint64_t last) : last_(last) {}

  Range progression(std::uint64_t first, std::uint64_t step, std::size_t size) const;
  Range apply(Op op, std::size_t size, const Range& a, const Range& b) const;

 private:
  using Wide = __int128;
  struct Bounds {
    Wide low;
    Wide high;
  };

  static Bounds bounds(const Range& range, bool is_signed);
  static Range between(Wide low, Wide high, std::size_t size);
  /// The values in the first and the last period, if those in between lie on a straight line.
  std::optional<Bounds> ends(const Range& range, bool is_signed) const;
  Range tightened(Range range) const;
  Range resized(const Range& range, std::size_t size, bool is_signed) const;

  Range sum(const Range& a, const Range& b) const;
  Range product(const Range& a, const Range& b) const;
  Range divided(const Range& a, std::uint64_t divisor, bool gives_remainder) const;
  Range masked(const Range& a, std::uint64_t mask) const;
  Range merged(Op op, const Range& a, const Range& b) const;
  Range equal(const Range& a, const Range& b) const;
  Range less(const Range& a, const Range& b, bool is_signed) const;
  Range apply_to_integers(Op op, const Range& a, const Range& b) const;
  static Range apply_to_reals(Op op, const Range& a, const Range& b);

  std::uint64_t last_;
};

}  // namespace vgrid::busywait
