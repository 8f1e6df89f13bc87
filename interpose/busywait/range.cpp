#include "interpose/busywait/range.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace vgrid::busywait {
namespace {

constexpr std::uint64_t low_bits(unsigned count) { return count >= 64 ? ~0ULL : (1ULL << count) - 1; }

/// How many of the lowest bits are the same in all periods.
unsigned steady_bits(const Range& range) {
  return std::min<unsigned>(range.exact_bits, std::countr_zero(range.step));
}

Range verdict(bool always, bool never, std::size_t size) {
  if (always || never) return Range::of(always, size);
  return {.size = static_cast<std::uint8_t>(size), .span = 1};
}

Range reals(std::initializer_list<double> corners) {
  if (!std::ranges::all_of(corners, [](double corner) { return std::isfinite(corner); })) return {};
  return {.is_real = true, .least = std::min(corners), .most = std::max(corners)};
}

Range as_real(const Range& range) {
  return range.is_constant() ? reals({std::bit_cast<double>(range.low)}) : range;
}

}  // namespace

Range Range::of(std::uint64_t value, std::size_t size) {
  value = cut(value, size);
  return {.size = static_cast<std::uint8_t>(size), .exact_bits = 64, .first = value, .low = value, .span = 0};
}

Range Range::any(std::size_t size) {
  return {.size = static_cast<std::uint8_t>(size), .span = cut(~0ULL, size)};
}

RangeArithmetic::Bounds RangeArithmetic::bounds(const Range& range, bool is_signed) {
  const Wide count = Wide{1} << 8 * range.size;
  const Wide least = is_signed ? -count / 2 : 0;
  const Wide low = is_signed ? Wide{sign_extended(range.low, range.size)} : Wide{range.low};
  return low + range.span < least + count ? Bounds{low, low + range.span} : Bounds{least, least + count - 1};
}

Range RangeArithmetic::between(Wide low, Wide high, std::size_t size) {
  if (low == high) return Range::of(low, size);
  const auto span = static_cast<unsigned __int128>(high) - static_cast<unsigned __int128>(low);
  if (span >= cut(~0ULL, size)) return Range::any(size);
  return {.size = static_cast<std::uint8_t>(size), .low = cut(low, size), .span = cut(span, size)};
}

std::optional<RangeArithmetic::Bounds> RangeArithmetic::ends(const Range& range, bool is_signed) const {
  if (range.exact_bits < 8 * range.size) return std::nullopt;
  const Wide first =
      is_signed ? Wide{sign_extended(range.first, range.size)} : Wide{cut(range.first, range.size)};
  const Wide last = first + Wide{sign_extended(range.step, range.size)} * last_;
  const Bounds limits = bounds(Range::any(range.size), is_signed);
  return last >= limits.low && last <= limits.high ? std::optional(Bounds{first, last}) : std::nullopt;
}

// Narrows a range's interval by its progression. An interval of one value makes the progression constant.
Range RangeArithmetic::tightened(Range range) const {
  if (range.is_constant()) return Range::of(range.low, range.size);
  if (range.exact_bits < 8 * range.size) return range;
  const Wide first = cut(range.first, range.size);
  const Wide last = first + Wide{sign_extended(range.step, range.size)} * last_;
  const Range covered = between(std::min(first, last), std::max(first, last), range.size);
  if (covered.is_constant()) return covered;
  range.exact_bits = 8 * range.size;
  if (covered.span < range.span) std::tie(range.low, range.span) = std::pair(covered.low, covered.span);
  return range;
}

Range RangeArithmetic::progression(std::uint64_t first, std::uint64_t step, std::size_t size) const {
  Range range = Range::any(size);
  range.exact_bits = 64;
  range.first = first;
  range.step = step;
  return tightened(range);
}

Range RangeArithmetic::resized(const Range& range, std::size_t size, bool is_signed) const {
  if (size == range.size) return range;
  if (const auto line = ends(range, is_signed))
    return progression(line->low, sign_extended(range.step, range.size), size);
  const Bounds values =
      size < range.size ? Bounds{range.low, Wide{range.low} + range.span} : bounds(range, is_signed);
  Range result = between(values.low, values.high, size);
  result.exact_bits = std::min<unsigned>(range.exact_bits, 8 * range.size);
  result.first = range.first;
  result.step = range.step;
  return tightened(result);
}

Range RangeArithmetic::sum(const Range& a, const Range& b) const {
  const Wide low = Wide{a.low} + b.low;
  Range result = between(low, low + a.span + b.span, a.size);
  result.exact_bits = std::min(a.exact_bits, b.exact_bits);
  result.first = a.first + b.first;
  result.step = a.step + b.step;
  return tightened(result);
}

Range RangeArithmetic::product(const Range& a, const Range& b) const {
  if (a.is_constant() && !b.is_constant()) return product(b, a);
  if (!b.is_constant()) return Range::any(a.size);
  const Wide factor = sign_extended(b.low, b.size);
  const Wide from = factor * sign_extended(a.low, a.size);
  const Wide reach = factor * a.span;
  const bool fits = reach <= Wide{UINT64_MAX} && -reach <= Wide{UINT64_MAX};
  Range result = fits ? between(from + std::min<Wide>(reach, 0), from + std::max<Wide>(reach, 0), a.size)
                      : Range::any(a.size);
  result.exact_bits = std::min(a.exact_bits + std::countr_zero(b.low), 64);
  result.first = a.first * b.low;
  result.step = a.step * b.low;
  return tightened(result);
}

Range RangeArithmetic::divided(const Range& a, std::uint64_t divisor, bool gives_remainder) const {
  const auto [low, high] = bounds(a, false);
  if (const auto line = ends(a, false); line && sign_extended(a.step, a.size) % Wide{divisor} == 0) {
    return gives_remainder
               ? Range::of(line->low % divisor, a.size)
               : progression(line->low / divisor, sign_extended(a.step, a.size) / Wide{divisor}, a.size);
  }
  if (!gives_remainder) return between(low / divisor, high / divisor, a.size);
  if (low / divisor != high / divisor) return between(0, divisor - 1, a.size);
  return sum(a, Range::of(low % divisor - low, a.size));
}

Range RangeArithmetic::masked(const Range& a, std::uint64_t mask) const {
  if (std::cmp_less_equal(std::bit_width(mask), steady_bits(a))) return Range::of(a.first & mask, a.size);
  // What a mask of low bits leaves of a progression is one too, until it wraps.
  if (std::has_single_bit(mask + 1) && std::bit_width(mask) <= a.exact_bits &&
      Wide{a.first & mask} + Wide{a.step & mask} * last_ <= mask)
    return progression(a.first & mask, a.step & mask, a.size);
  const auto [low, high] = bounds(a, false);
  const std::uint64_t varying = low_bits(std::bit_width(static_cast<std::uint64_t>(low ^ high)));
  if ((mask & varying) == varying) return sum(a, Range::of((low & mask) - low, a.size));
  const std::uint64_t fixed = low & mask & ~varying;
  return between(fixed, fixed | (mask & varying), a.size);
}

// For `or` and `xor`, which add where the operands have no bit in common.
Range RangeArithmetic::merged(Op op, const Range& a, const Range& b) const {
  const auto possible_bits = [](const Range& range) {
    const auto [low, high] = bounds(range, false);
    const std::uint64_t steady = low_bits(steady_bits(range));
    const std::uint64_t varying = low_bits(std::bit_width(static_cast<std::uint64_t>(low ^ high)));
    return (static_cast<std::uint64_t>(low) | varying) & (range.first | ~steady);
  };
  if ((possible_bits(a) & possible_bits(b)) == 0) return sum(a, b);
  if (op == Op::bit_xor && b.is_constant() && b.low == cut(~0ULL, b.size)) return sum(product(a, b), b);
  const Bounds x = bounds(a, false);
  const Bounds y = bounds(b, false);
  const std::uint64_t varying =
      low_bits(std::bit_width(static_cast<std::uint64_t>((x.low ^ x.high) | (y.low ^ y.high))));
  const Wide fixed = (op == Op::bit_or ? x.low | y.low : x.low ^ y.low) & ~varying;
  return between(op == Op::bit_or ? std::max({fixed, x.low, y.low}) : fixed, fixed | varying, a.size);
}

Range RangeArithmetic::equal(const Range& a, const Range& b) const {
  const Range difference = sum(a, product(b, Range::of(~0ULL, b.size)));
  const bool differs = bounds(difference, false).low > 0 ||
                       cut(difference.first & low_bits(steady_bits(difference)), a.size) != 0;
  return verdict(difference.is_constant() && !differs, differs, a.size);
}

Range RangeArithmetic::less(const Range& a, const Range& b, bool is_signed) const {
  const auto line_a = ends(a, is_signed);
  const auto line_b = ends(b, is_signed);
  if (line_a && line_b) {
    const bool at_first = line_a->low < line_b->low;
    const bool at_last = line_a->high < line_b->high;
    return verdict(at_first && at_last, !at_first && !at_last, a.size);
  }
  const Bounds x = bounds(a, is_signed);
  const Bounds y = bounds(b, is_signed);
  return verdict(x.high < y.low, x.low >= y.high, a.size);
}

Range RangeArithmetic::apply_to_integers(Op op, const Range& a, const Range& b) const {
  const std::size_t size = a.size;
  const bool commutes = op == Op::bit_and || op == Op::high_product || op == Op::signed_high_product;
  if (commutes && a.is_constant()) return apply_to_integers(op, b, a);
  const Bounds plain = bounds(a, false);
  const Bounds with_sign = bounds(a, true);
  switch (op) {
    case Op::cut:
      return a;
    case Op::sign_extend:
      return resized(a, 8, true);
    case Op::add:
      return sum(a, b);
    case Op::subtract:
      return sum(a, product(b, Range::of(~0ULL, size)));
    case Op::multiply:
      return product(a, b);
    case Op::bit_or:
    case Op::bit_xor:
      return merged(op, a, b);
    case Op::parity:
      return verdict(false, false, size);
    case Op::equal:
      return equal(a, b);
    case Op::below:
    case Op::less:
      return less(a, b, op == Op::less);
    case Op::to_real:
      return reals({static_cast<double>(with_sign.low), static_cast<double>(with_sign.high)});
    default:
      break;
  }
  if (!b.is_constant())
    return op == Op::bit_and ? between(0, std::min(plain.high, bounds(b, false).high), size)
                             : Range::any(size);
  switch (op) {
    case Op::bit_and:
      return masked(a, b.low);
    case Op::shift_left:
      return product(a, Range::of(1ULL << b.low, size));
    case Op::shift_right:
      return divided(a, 1ULL << b.low, false);
    case Op::shift_signed:
      return between(with_sign.low >> b.low, with_sign.high >> b.low, size);
    case Op::high_product:
      return between(busywait::apply(op, size, plain.low, b.low),
                     busywait::apply(op, size, plain.high, b.low), size);
    case Op::signed_high_product: {
      const Wide from = with_sign.low * sign_extended(b.low, size) >> 8 * size;
      const Wide to = with_sign.high * sign_extended(b.low, size) >> 8 * size;
      return between(std::min(from, to), std::max(from, to), size);
    }
    default: {
      const bool is_signed = op == Op::signed_divide || op == Op::signed_remainder;
      if (b.low == 0 || (is_signed && (with_sign.low < 0 || sign_extended(b.low, size) < 0)))
        return Range::any(size);
      return divided(a, b.low, op == Op::remainder || op == Op::signed_remainder);
    }
  }
}

// Rounding is monotonic, so the results for the ends of the operands enclose all others.
Range RangeArithmetic::apply_to_reals(Op op, const Range& a, const Range& b) {
  const bool compares = op == Op::real_equal || op == Op::real_less || op == Op::unordered;
  if (!a.is_real || !b.is_real) return compares ? verdict(false, false, 8) : Range();
  switch (op) {
    case Op::truncate:
      if (a.least <= -0x1p63 || a.most >= 0x1p63) return {};
      return between(static_cast<std::int64_t>(a.least), static_cast<std::int64_t>(a.most), 8);
    case Op::real_add:
      return reals({a.least + b.least, a.most + b.most});
    case Op::real_subtract:
      return reals({a.least - b.most, a.most - b.least});
    case Op::real_multiply:
      return reals({a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most});
    case Op::real_divide:
      if (b.least <= 0 && b.most >= 0) return {};
      return reals({a.least / b.least, a.least / b.most, a.most / b.least, a.most / b.most});
    case Op::real_equal:
      return verdict(false, a.most < b.least || b.most < a.least, 8);
    case Op::real_less:
      return verdict(a.most < b.least, a.least >= b.most, 8);
    default:
      return Range::of(0);
  }
}

Range RangeArithmetic::apply(Op op, std::size_t size, const Range& a, const Range& b) const {
  const std::size_t result_size = op == Op::sign_extend || op == Op::to_real ? 8 : size;
  const Range x = resized(a, size, false);
  const Range y = resized(b, size, false);
  if (x.is_constant() && y.is_constant())
    return Range::of(busywait::apply(op, size, x.low, y.low), result_size);
  return op > Op::to_real ? apply_to_reals(op, as_real(x), as_real(y)) : apply_to_integers(op, x, y);
}

}  // namespace vgrid::busywait
