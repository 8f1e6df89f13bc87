// `cpu: fixed`: computing is free, and each turn costs about a microsecond.
//
// The cost varies a little, from the seed. If it did not, a loop could lock in phase with the clock, and two
// readings in a row might never lie on the two sides of a millisecond's end.
#pragma once

#include "core/random.h"
#include "interpose/cpu/accounting.h"
#include "interpose/cpu/fixed_cost.h"

namespace vgrid {

class FixedAccounting : public CpuAccounting {
 public:
  static constexpr Duration kMeanCost{kMeanFixedNanoseconds};

  explicit FixedAccounting(RandomStream random) : key_(random.next()) {}

  /// For `fixed_nanoseconds`: the key of the next turn.
  std::uint64_t next_key() const { return key_; }
  void skip(std::uint64_t turns) { key_ += turns; }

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
  std::uint64_t key_;
};

}  // namespace vgrid
