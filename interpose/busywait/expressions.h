// The values that the loop emulator computes, each with the expression that it came from.
//
// Most values are plain numbers. Those that depend on the clock, or on something that changes from one period
// of a loop to the next, also name a node of a graph. The graph can then be evaluated for any later period.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace vgrid::busywait {

/// Thrown where the emulator cannot tell what the thread would do, or sees it do more than wait.
struct Halt {};

/// The number of a node of that graph. Zero stands for none.
using Term = std::uint16_t;

/// A value as it is in this emulation, and its expression unless it is a plain number.
struct Word {
  std::uint64_t bits = 0;
  Term term = 0;
};

enum class Op : std::uint8_t {
  constant,
  /// What a register or a place in memory holds at the start of the period, and at the start of the first.
  variable,
  initial,
  /// Virtual time in nanoseconds.
  clock,
  cut,
  sign_extend,
  add,
  subtract,
  multiply,
  high_product,
  signed_high_product,
  divide,
  remainder,
  signed_divide,
  signed_remainder,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  shift_signed,
  parity,
  equal,
  below,
  less,
  // These work on the bits of doubles.
  to_real,
  truncate,
  real_add,
  real_subtract,
  real_multiply,
  real_divide,
  real_equal,
  real_less,
  unordered,
};

/// The lowest `size` bytes.
constexpr std::uint64_t cut(std::uint64_t bits, std::size_t size) { return bits & ~0ULL >> (64 - 8 * size); }
constexpr std::int64_t sign_extended(std::uint64_t bits, std::size_t size) {
  return static_cast<std::int64_t>(bits << (64 - 8 * size)) >> (64 - 8 * size);
}

std::uint64_t apply_to_reals(Op op, double x, double y);

/// The result for operands of `size` bytes. It has as many, but `sign_extend` and `to_real` give 8.
/// The emulator halts before a division that would fault, so the result of one does not matter.
[[gnu::always_inline]] inline std::uint64_t apply(Op op, std::size_t size, std::uint64_t a, std::uint64_t b) {
  a = cut(a, size);
  b = cut(b, size);
  const __int128 x = sign_extended(a, size);
  const __int128 y = sign_extended(b, size);
  switch (op) {
    case Op::cut:
      return a;
    case Op::sign_extend:
      return x;
    case Op::add:
      return cut(a + b, size);
    case Op::subtract:
      return cut(a - b, size);
    case Op::multiply:
      return cut(a * b, size);
    case Op::high_product:
      return cut(static_cast<unsigned __int128>(a) * b >> 8 * size, size);
    case Op::signed_high_product:
      return cut(x * y >> 8 * size, size);
    case Op::divide:
      return b ? a / b : 0;
    case Op::remainder:
      return b ? a % b : 0;
    case Op::signed_divide:
      return b ? cut(x / y, size) : 0;
    case Op::signed_remainder:
      return b ? cut(x % y, size) : 0;
    case Op::bit_and:
      return a & b;
    case Op::bit_or:
      return a | b;
    case Op::bit_xor:
      return a ^ b;
    case Op::shift_left:
      return cut(a << b, size);
    case Op::shift_right:
      return a >> b;
    case Op::shift_signed:
      return cut(x >> b, size);
    case Op::parity:
      return std::popcount(cut(a, 1)) % 2 == 0;
    case Op::equal:
      return a == b;
    case Op::below:
      return a < b;
    case Op::less:
      return x < y;
    case Op::to_real:
      return std::bit_cast<std::uint64_t>(static_cast<double>(static_cast<std::int64_t>(x)));
    default:
      return apply_to_reals(op, std::bit_cast<double>(a), std::bit_cast<double>(b));
  }
}

class Expressions {
 public:
  static constexpr std::size_t kMostVariables = 64;

  struct Node {
    Op op = Op::constant;
    std::uint8_t size = 8;
    bool reads_clock = false;
    Term a = 0;
    Term b = 0;
    /// A constant, the number of a variable, or the time of a reading since the start of the period.
    std::uint64_t value = 0;
    /// One bit for each variable that it depends on.
    std::uint64_t variables = 0;

    /// Whether it depends on the clock, or on one of the variables that have a bit in `stored_times`.
    bool is_timed(std::uint64_t stored_times) const { return reads_clock || (variables & stored_times) != 0; }
    std::size_t result_size() const { return op == Op::sign_extend || op == Op::to_real ? 8 : size; }
  };

  const Node& operator[](Term term) const { return nodes_[term]; }
  std::size_t size() const { return nodes_.size(); }

  [[gnu::always_inline]] Word make(Op op, std::size_t size, Word a, Word b = {}) {
    const std::uint64_t bits = apply(op, size, a.bits, b.bits);
    return {bits, a.term || b.term ? combine(op, size, a, b) : Term{}};
  }
  Word narrow(Word word, std::size_t size) {
    return word.term ? make(Op::cut, size, word) : Word{cut(word.bits, size)};
  }
  /// For `variable`, `initial` and `clock`.
  Term leaf(Op op, std::size_t size, std::uint64_t value);

 private:
  Term combine(Op op, std::size_t size, Word a, Word b);
  Term append(const Node& node);

  std::vector<Node> nodes_{1};
};

}  // namespace vgrid::busywait
