#include "interpose/busywait/expressions.h"

#include <bit>
#include <cmath>
#include <utility>

namespace vgrid::busywait {
std::uint64_t apply_to_reals(Op op, double x, double y) {
  const auto bits = [](double value) { return std::bit_cast<std::uint64_t>(value); };
  switch (op) {
    case Op::truncate:
      return std::abs(x) < 0x1p63 ? static_cast<std::int64_t>(x) : INT64_MIN;
    case Op::real_add:
      return bits(x + y);
    case Op::real_subtract:
      return bits(x - y);
    case Op::real_multiply:
      return bits(x * y);
    case Op::real_divide:
      return bits(x / y);
    case Op::real_equal:
      return x == y;
    case Op::real_less:
      return x < y;
    default:
      return std::isunordered(x, y);
  }
}

Term Expressions::leaf(Op op, std::size_t size, std::uint64_t value) {
  return append({.op = op,
                 .size = static_cast<std::uint8_t>(size),
                 .reads_clock = op == Op::clock,
                 .value = value,
                 .variables = op == Op::variable ? 1ULL << value : 0});
}

// Sums with constants are folded, so that a counter is one node however many iterations a period has.
Term Expressions::combine(Op op, std::size_t size, Word a, Word b) {
  if (op == Op::cut && nodes_[a.term].result_size() <= size) return a.term;
  if (op == Op::bit_and && a.term == b.term) return combine(Op::cut, size, a, {});
  if (op == Op::subtract && !b.term) return combine(Op::add, size, a, {-b.bits});
  if (op == Op::add && !a.term) std::swap(a, b);
  if (op == Op::add && !b.term) {
    const Node& sum = nodes_[a.term];
    if (sum.op == Op::add && sum.size >= size && nodes_[sum.b].op == Op::constant) {
      b.bits += nodes_[sum.b].value;
      a.term = sum.a;
    }
    if (cut(b.bits, size) == 0) return combine(Op::cut, size, a, {});
  }
  const auto term_of = [this](Word word) {
    return word.term || word.bits == 0 ? word.term : append({.value = word.bits});
  };
  const Term first = term_of(a);
  const Term second = term_of(b);
  return append({.op = op,
                 .size = static_cast<std::uint8_t>(size),
                 .reads_clock = nodes_[first].reads_clock || nodes_[second].reads_clock,
                 .a = first,
                 .b = second,
                 .variables = nodes_[first].variables | nodes_[second].variables});
}

Term Expressions::append(const Node& node) {
  constexpr std::size_t kMostNodes = 16384;
  if (nodes_.size() == kMostNodes) throw Halt();
  nodes_.push_back(node);
  return static_cast<Term>(nodes_.size() - 1);
}

}  // namespace vgrid::busywait
