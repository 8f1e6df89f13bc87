// A loop in closed form: its state after any number of periods, and a proof of how many go the same way.
//
// Whatever carries over from one period to the next must be steady, or one of three kinds of variable:
// - a counter, which moves by a constant;
// - a value that each period works out afresh from the clock and from counters;
// - a sum of the differences between such a value and its earlier self, such as the time that is left.
// The path then repeats for as long as each guard keeps its value, which interval arithmetic proves.
#pragma once

#include "interpose/busywait/period.h"
#include "interpose/busywait/range.h"

namespace vgrid::busywait {

class Loop {
 public:
  /// How many periods are over. A thread that shares its core has run fewer than the clock suggests.
  struct Progress {
    std::uint64_t by_work;
    std::uint64_t by_clock;
  };
  struct Counter {
    Place place;
    std::uint64_t value;
    std::int64_t step;
    /// It wraps at so many bytes.
    std::size_t size;
  };

  /// Nothing if a variable is of none of the three kinds. The first period begins at `start`.
  static std::optional<Loop> of(Period period, Instant start);

  const Period& period() const { return period_; }
  Instant start() const { return start_; }
  /// Of a period, in nanoseconds of the machine's core and of virtual time.
  double cost() const { return cost_; }
  double length() const;
  /// For a loop without calls, whose real cost has been measured.
  void set_cost(double cost) { cost_ = cost; }
  std::uint64_t periods_in(Duration time) const;
  /// The one with the most bytes, if any moves.
  std::optional<Counter> main_counter() const;

  /// Takes the thread's present state for the start. Returns false if that is not a state of this loop.
  bool restart(const Subject& subject);

  /// Tries to prove that many periods, with bounded effort.
  void prove(std::uint64_t periods);
  /// Tries to prove that it goes on for so long.
  bool lasts(Duration time);
  /// Tries to prove all periods in one step.
  bool prove_endless();
  std::uint64_t proved() const { return proved_; }
  bool is_endless() const { return proved_ == kEndless; }
  /// Whether the period after the proved ones goes another way.
  bool is_bounded() const { return is_bounded_; }
  /// For a loop that acts in every nth round by masking a counter: how many of these periods make one that
  /// repeats. Otherwise 1.
  std::uint64_t wanted_multiple() const;

  /// The value of each of the period's outputs. At least one period must be over.
  std::vector<std::uint64_t> outputs_after(Progress progress) const;

  /// Forgets the guards that depend on a variable in `stored_times` or compare two readings of the clock, and
  /// with `all` those that test a single reading too. Their other branches must be known to do no harm.
  void drop_timed_guards(std::uint64_t stored_times, bool all);
  /// Makes this loop depend on what another path through it reads and polls.
  void add_inputs(const Period& other);

 private:
  static constexpr std::uint64_t kEndless = UINT64_MAX;
  struct Form {
    enum class Kind { unknown, counter, fresh, sum } kind = Kind::unknown;
    std::uint64_t step = 0;
    std::size_t size = 8;
    /// For a sum, its value from that of the other variable.
    Term total = 0;
  };
  class Evaluation;

  Loop(Period period, Instant start);
  bool find_forms();
  std::optional<Form> as_counter(std::size_t variable) const;
  std::optional<Form> as_sum(std::size_t variable);
  bool holds(std::uint64_t first, std::uint64_t last);

  Period period_;
  std::vector<Form> forms_;
  /// The variables that follow the clock.
  std::uint64_t timed_ = 0;
  Instant start_;
  double cost_;
  std::uint64_t proved_ = 1;
  bool is_bounded_ = false;
};

}  // namespace vgrid::busywait
