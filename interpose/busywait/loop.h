// A loop in closed form: its state after any number of periods, and a proof of how many go the same way.
//
// Whatever carries over from one period to the next must be steady, or one of three kinds of variable:
// - a *counter*, which moves by a constant;
// - a *fresh* value, which each period works out anew from the clock and from counters;
// - a *sum* of the differences between a fresh value and its earlier self, such as the time that is left.
// The path then repeats for as long as each guard keeps its value, which interval arithmetic proves.
// period.h defines the other terms.
#pragma once

#include "interpose/busywait/period.h"
#include "interpose/busywait/range.h"

namespace vgrid::busywait {

class Loop {
 public:
  /// How many periods are over, by the CPU time that the thread has had and by virtual time. A thread that
  /// shares its core has run fewer than the clock suggests. Counters follow the first, and readings of the
  /// clock the second.
  struct Progress {
    std::uint64_t by_work;
    std::uint64_t by_clock;
  };
  struct Counter {
    Place place;
    std::uint64_t value;
    std::int64_t step;
    /// Its width in bytes, at which it wraps.
    std::size_t size;
  };

  /// Nothing if a variable is of none of the three kinds. The first period begins at `start`.
  static std::optional<Loop> of(Period period, Instant start);

  const Period& period() const { return period_; }
  Instant start() const { return start_; }
  /// What one period takes: `cost` in nanoseconds of the machine's core, and `length` in nanoseconds of
  /// virtual time, with its naps.
  double cost() const { return cost_; }
  double length() const;
  /// For a loop without calls, whose real cost has been measured.
  void set_cost(double cost) { cost_ = cost; }
  std::uint64_t periods_in(Duration time) const;
  /// The widest counter, if the loop has one that moves.
  std::optional<Counter> main_counter() const;

  /// Takes the thread's present state for the start. Returns false if that is not a state of this loop.
  bool restart(const Subject& subject);

  /// Tries, with bounded effort, to prove that the first `periods` periods all take the same path.
  void prove(std::uint64_t periods);
  /// Tries to prove that the loop keeps to that path for `time`.
  bool lasts(Duration time);
  /// Tries to prove in one step that the loop never leaves that path by itself.
  bool prove_endless();
  std::uint64_t proved() const { return proved_; }
  bool is_endless() const { return proved_ == kEndless; }
  /// Whether the period after the proved ones goes another way.
  bool is_bounded() const { return is_bounded_; }
  /// For a loop that acts in every nth iteration by masking a counter: how many of these periods make one
  /// that repeats. Otherwise 1.
  std::uint64_t wanted_multiple() const;

  /// The value of each of the period's outputs. At least one period must be over.
  std::vector<std::uint64_t> outputs_after(Progress progress) const;

  /// For `ignore_detours`. Forgets the guards that depend on a variable with a bit in `stored_times` or
  /// compare two readings of the clock, and with `all` those that test a single reading too. Their other
  /// branches must be known to do no harm.
  void drop_timed_guards(std::uint64_t stored_times, bool all);
  /// Makes this loop depend on what another path through it reads and polls.
  void add_inputs(const Period& other);

 private:
  static constexpr std::uint64_t kEndless = UINT64_MAX;
  struct Form {
    enum class Kind { unknown, counter, fresh, sum } kind = Kind::unknown;
    std::uint64_t step = 0;
    std::size_t size = 8;
    /// For a sum: its value, as an expression of the fresh variable whose differences it adds up.
    Term total = 0;
  };
  class Evaluation;

  Loop(Period period, Instant start);
  bool find_forms();
  std::optional<Form> as_counter(std::size_t variable) const;
  std::optional<Form> as_sum(std::size_t variable);
  /// Whether each guard surely keeps its value in all periods from `first` to `last`.
  bool holds(std::uint64_t first, std::uint64_t last);

  Period period_;
  std::vector<Form> forms_;
  /// A bit for each variable that depends on the clock.
  std::uint64_t timed_ = 0;
  Instant start_;
  double cost_;
  std::uint64_t proved_ = 1;
  bool is_bounded_ = false;
};

}  // namespace vgrid::busywait
