#include "interpose/busywait/loop.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace vgrid::busywait {
namespace {

/// A fresh value may be worked out from another of the period before, and that from an earlier one. This is
/// the longest such chain.
constexpr std::size_t kDeepest = 5;
/// No run lasts this many nanoseconds, and a clock that counts them does not overflow.
constexpr double kLongestWait = 0x1p59;

}  // namespace

/// The ranges of terms over some periods.
class Loop::Evaluation {
 public:
  Evaluation(const Loop& loop, std::uint64_t first, std::uint64_t last, std::uint64_t first_by_clock)
      : loop_(loop),
        nodes_(loop.period_.expressions),
        arithmetic_(last - first),
        first_(first),
        is_one_(first == last),
        first_by_clock_(first_by_clock),
        length_(std::llround(loop.length())) {
    ++number_;
    known_.resize(std::max(known_.size(), nodes_.size() * (kDeepest + 1)));
  }

  /// `back` periods earlier.
  const Range& of(Term term, std::size_t back = 0) {
    Known& known = known_[back * nodes_.size() + term];
    if (known.number != number_) known = {number_, work_out(nodes_[term], back)};
    return known.range;
  }

  std::uint64_t wanted_multiple() const { return multiple_; }

 private:
  struct Known {
    std::uint64_t number;
    Range range;
  };

  Range work_out(const Expressions::Node& node, std::size_t back) {
    switch (node.op) {
      case Op::constant:
        return Range::of(node.value);
      case Op::initial:
        return Range::of(loop_.period_.variables[node.value].initial, node.size);
      case Op::variable:
        return variable(node.value, back);
      case Op::clock:
        return arithmetic_.progression(
            loop_.start_.time_since_epoch().count() + node.value + (first_by_clock_ - back) * length_,
            length_, 8);
      default:
        break;
    }
    const Range& a = of(node.a, back);
    const Range& b = of(node.b, back);
    if (node.op == Op::bit_and && b.is_constant()) note_mask(a, std::bit_width(cut(b.low, node.size)));
    if (node.op == Op::equal && node.size == 1 && nodes_[node.a].op != Op::bit_and) note_mask(a, 8);
    return arithmetic_.apply(node.op, node.size, a, b);
  }

  Range variable(std::size_t number, std::size_t back) {
    const Period::Variable& variable = loop_.period_.variables[number];
    const Form& form = loop_.forms_[number];
    const std::uint64_t first = first_ - back;
    if (first == 0) return is_one_ ? Range::of(variable.initial) : Range();
    if (form.kind == Form::Kind::counter)
      return arithmetic_.progression(variable.initial + first * form.step, form.step, form.size);
    if (form.kind == Form::Kind::sum) return of(form.total, back);
    return variable.next.term ? of(variable.next.term, back + 1) : Range::of(variable.next.bits);
  }

  void note_mask(const Range& masked, int bits) {
    constexpr int kWidestMask = 12;
    if (bits <= kWidestMask && bits <= masked.exact_bits && std::countr_zero(masked.step) < bits)
      multiple_ = std::max<std::uint64_t>(multiple_, 1ULL << (bits - std::countr_zero(masked.step)));
  }

  // Only one evaluation is in use at a time, so they share this table, and each tags its own entries with
  // `number_`.
  static inline std::vector<Known> known_;
  static inline std::uint64_t number_ = 0;

  const Loop& loop_;
  const Expressions& nodes_;
  RangeArithmetic arithmetic_;
  std::uint64_t first_;
  bool is_one_;
  std::uint64_t first_by_clock_;
  std::uint64_t length_;
  std::uint64_t multiple_ = 1;
};

// Under `cpu: fixed` computing is free, but a loop without calls is still given a time, so that its counters
// move.
Loop::Loop(Period period, Instant start)
    : period_(std::move(period)),
      forms_(period_.variables.size()),
      start_(start),
      cost_(period_.cost > 0 ? period_.cost : period_.steps) {
  // Real calls vary in their time, so a real loop drifts against the clock. A period of a multiple of 100 ns
  // would instead keep one phase for ever.
  if (period_.calls > 0 && std::fmod(cost_, 100) == 0) ++cost_;
}

std::optional<Loop> Loop::of(Period period, Instant start) {
  Loop loop(std::move(period), start);
  return loop.find_forms() ? std::optional(std::move(loop)) : std::nullopt;
}

double Loop::length() const {
  const double length = cost_ * period_.pace + static_cast<double>(period_.naps.count());
  if (period_.calls == 0) return length;
  // A length that shares a large factor with a second meets every tick of a clock in the same few phases, and
  // none of those may lie between two readings.
  const auto whole = static_cast<std::int64_t>(std::ceil(length));
  const bool has_few_phases = period_.clock_readings > 1 && 8 * std::gcd(whole, Duration(1s).count()) > whole;
  return static_cast<double>(whole + has_few_phases);
}

std::uint64_t Loop::periods_in(Duration time) const {
  return static_cast<std::uint64_t>(std::min(static_cast<double>(time.count()) / length(), kLongestWait));
}

std::optional<Loop::Form> Loop::as_counter(std::size_t variable) const {
  const Expressions& nodes = period_.expressions;
  Form form{Form::Kind::counter, 0, period_.variables[variable].place.size};
  const Term next = period_.variables[variable].next.term;
  for (Term term = next; term != 0; term = nodes[term].a) {
    const Expressions::Node& node = nodes[term];
    if (node.op == Op::variable) {
      const bool is_one = node.value == variable && form.size == nodes[next].result_size();
      return is_one ? std::optional(form) : std::nullopt;
    }
    if (node.op == Op::add && nodes[node.b].op == Op::constant) {
      form.step += nodes[node.b].value;
    } else if (node.op != Op::cut && node.op != Op::sign_extend) {
      break;
    }
    form.size = std::min<std::size_t>(form.size, node.size);
  }
  return std::nullopt;
}

// Recognises `x += new - old`, where `old` is the `new` of the period before. Such a sum telescopes, so only
// the first and the latest value count.
std::optional<Loop::Form> Loop::as_sum(std::size_t variable) {
  Expressions& nodes = period_.expressions;
  const Expressions::Node sum = nodes[period_.variables[variable].next.term];
  const bool is_real = sum.op == Op::real_add || sum.op == Op::real_subtract;
  if (sum.size != 8 || (!is_real && sum.op != Op::add && sum.op != Op::subtract)) return std::nullopt;
  const auto is_itself = [&](Term term) {
    return nodes[term].op == Op::variable && nodes[term].value == variable;
  };
  const bool commutes = sum.op == Op::add || sum.op == Op::real_add;
  if (!is_itself(sum.a) && !(commutes && is_itself(sum.b))) return std::nullopt;
  const Expressions::Node difference = nodes[is_itself(sum.a) ? sum.b : sum.a];
  if (difference.op != (is_real ? Op::real_subtract : Op::subtract) || difference.size != 8 ||
      nodes[difference.b].op != Op::variable)
    return std::nullopt;
  const std::size_t other = nodes[difference.b].value;
  if (forms_[other].kind != Form::Kind::fresh || period_.variables[other].next.term != difference.a)
    return std::nullopt;
  const Word change = nodes.make(difference.op, 8, {0, difference.b}, {0, nodes.leaf(Op::initial, 8, other)});
  return Form{.kind = Form::Kind::sum,
              .total = nodes.make(sum.op, 8, {0, nodes.leaf(Op::initial, 8, variable)}, change).term};
}

bool Loop::find_forms() {
  std::uint64_t solved = 0;
  for (std::size_t depth = 0; depth < kDeepest; ++depth) {
    const std::uint64_t earlier = solved;
    for (std::size_t i = 0; i < forms_.size(); ++i) {
      if (solved >> i & 1) continue;
      const Term next = period_.variables[i].next.term;
      const std::uint64_t unsolved = period_.expressions[next].variables & ~earlier;
      std::optional<Form> form = unsolved == 0 ? Form{Form::Kind::fresh} : as_counter(i);
      if (!form && unsolved == 1ULL << i) form = as_sum(i);
      if (!form) continue;
      forms_[i] = *form;
      solved |= 1ULL << i;
      if (period_.expressions[next].is_timed(timed_)) timed_ |= 1ULL << i;
    }
  }
  return static_cast<std::size_t>(std::popcount(solved)) == forms_.size();
}

std::optional<Loop::Counter> Loop::main_counter() const {
  std::optional<Counter> best;
  const auto rank = [](const Counter& one) {
    return std::tuple(one.size, one.place.is_memory, ~one.place.at);
  };
  for (std::size_t i = 0; i < forms_.size(); ++i) {
    const auto& [place, initial, next] = period_.variables[i];
    const Counter counter{place, initial, sign_extended(forms_[i].step, forms_[i].size), forms_[i].size};
    if (counter.step != 0 && (!best || rank(counter) > rank(*best))) best = counter;
  }
  return best;
}

bool Loop::restart(const Subject& subject) {
  Context& context = subject.context;
  const auto register_differs = [&](const auto& known) { return context.get(known.first) != known.second; };
  const auto memory_differs = [&](const Period::Access& access) {
    return ((subject.memory.word(access.address) ^ access.initial) & access.steady) != 0;
  };
  if (context.position() != period_.position || context.get(rsp) != period_.stack_top ||
      subject.environment.pace() != period_.pace ||
      std::ranges::any_of(period_.steady_registers, register_differs) ||
      std::ranges::any_of(period_.memory, memory_differs))
    return false;
  for (auto& [place, initial, next] : period_.variables) {
    initial = place.is_memory ? cut(subject.memory.word(place.at & ~7ULL) >> 8 * (place.at % 8), place.size)
                              : context.get(place.at);
  }
  start_ = subject.environment.now();
  proved_ = 1;
  is_bounded_ = false;
  return holds(0, 0) && subject.environment.are_idle(period_.polled);
}

// The guard that fails is moved to the front, as it is likely to fail the next try too.
bool Loop::holds(std::uint64_t first, std::uint64_t last) {
  Evaluation evaluation(*this, first, last, first);
  const auto fails = std::ranges::find_if(period_.guards, [&](const Guard& guard) {
    const Range& range = evaluation.of(guard.term);
    return !range.is_constant() || range.low != guard.value;
  });
  if (fails == period_.guards.end()) return true;
  std::iter_swap(period_.guards.begin(), fails);
  return false;
}

void Loop::prove(std::uint64_t periods) {
  constexpr int kMostTries = 256;
  std::uint64_t stride = periods;
  bool has_just_failed = false;
  for (int tries = 0; tries < kMostTries && proved_ < periods && !is_bounded_; ++tries) {
    stride = std::min(stride, periods - proved_);
    if (holds(proved_, proved_ + stride - 1)) {
      proved_ += stride;
      if (!std::exchange(has_just_failed, false)) stride *= 4;
    } else {
      is_bounded_ = stride == 1;
      stride = (stride + 3) / 4;
      has_just_failed = true;
    }
  }
}

bool Loop::lasts(Duration time) {
  const std::uint64_t periods = std::max<std::uint64_t>(periods_in(time), 2);
  prove(periods);
  return proved_ >= periods;
}

bool Loop::prove_endless() {
  // In the first periods, a fresh value may still come from what was there before the loop.
  prove(kDeepest);
  if (!is_bounded_ && !is_endless() &&
      holds(proved_, static_cast<std::uint64_t>(kLongestWait / std::max(length(), 1.0))))
    proved_ = kEndless;
  return is_endless();
}

std::uint64_t Loop::wanted_multiple() const {
  Evaluation evaluation(*this, kDeepest, kDeepest + 1, kDeepest);
  for (const Guard& guard : period_.guards) {
    if (!period_.expressions[guard.term].is_timed(timed_)) evaluation.of(guard.term);
  }
  return evaluation.wanted_multiple();
}

std::vector<std::uint64_t> Loop::outputs_after(Progress progress) const {
  const std::uint64_t last = progress.by_work - 1;
  Evaluation evaluation(*this, last, last, progress.by_clock - 1);
  std::vector<std::uint64_t> values;
  for (const Period::Output& output : period_.outputs)
    values.push_back(output.value.term ? evaluation.of(output.value.term).low : output.value.bits);
  return values;
}

void Loop::drop_timed_guards(std::uint64_t stored_times, bool all) {
  // For each term, the one reading of the clock that it depends on, if any. Operands come before their
  // results.
  constexpr Term kSeveral = std::numeric_limits<Term>::max();
  const Expressions& nodes = period_.expressions;
  std::vector<Term> readings(nodes.size());
  for (std::size_t term = 1; term < nodes.size(); ++term) {
    const Term a = readings[nodes[term].a];
    const Term b = readings[nodes[term].b];
    readings[term] = nodes[term].op == Op::clock ? term : a && b && a != b ? kSeveral : std::max(a, b);
  }
  std::erase_if(period_.guards, [&](const Guard& guard) {
    const Term reading = readings[guard.term];
    return (nodes[guard.term].variables & stored_times) != 0 || reading == kSeveral || (all && reading);
  });
}

void Loop::add_inputs(const Period& other) {
  std::vector<Period::Access>& memory = period_.memory;
  for (const Period::Access& access : other.memory) {
    const auto place = std::ranges::lower_bound(memory, access.address, {}, &Period::Access::address);
    if (place == memory.end() || place->address != access.address) {
      memory.insert(place, access);
    } else {
      place->steady |= access.steady;
      place->used |= access.used;
    }
  }
  period_.polled.insert(period_.polled.end(), other.polled.begin(), other.polled.end());
}

}  // namespace vgrid::busywait
