// `cpu: fixed`: computing is free, and each turn costs about a microsecond.
//
// The cost varies a little, from the seed. If it did not, a loop could lock in phase with the clock, and two
// readings in a row might never lie on the two sides of a millisecond's end.
#pragma once

#include "core/random.h"
#include "interpose/cpu/accounting.h"

namespace vgrid {

class FixedAccounting : public CpuAccounting {
 public:
  static constexpr Duration kMeanCost = 1us;
  static constexpr Duration kMostVariation = 50ns;

  explicit FixedAccounting(RandomStream random) : random_(random) {}

  bool is_measured() const override { return false; }
  Charge charge(const TurnFacts& turn) override;
  Charge charge_emulated(double, double) const override { return {}; }
  Duration slice(const SliceFacts& facts) const override;
  Duration cost_of_call(const ReplacedCall&) const override { return kMeanCost; }
  double cost_of_instructions(int, int, int) const override { return 0; }
  Duration spin_latency() const override { return {}; }
  Duration wake_latency() const override { return {}; }

  /// A thread that computes without a call, while virtual time stands still.
  struct Standstill {
    Duration computed;
    bool is_host_due;
    bool is_anything_due;
    /// Until its job's timeout or the run's limit.
    Duration until_end;
  };
  /// Whether it must be stopped, and its time be measured after all.
  static bool must_switch(const Standstill& standstill);

 private:
  RandomStream random_;
};

}  // namespace vgrid
