// `cpu: measured`: a guest pays for its own work, and for what the kernel would have spent on its calls.
//
// Its own work is its real CPU time, less what being stopped and released has cost it. The calls that vgrid
// replaces are charged from a table.
#pragma once

#include "core/call_costs.h"
#include "interpose/cpu/accounting.h"

namespace vgrid {

class MeasuredAccounting : public CpuAccounting {
 public:
  explicit MeasuredAccounting(const CallCosts& costs) : costs_(costs) {}

  bool is_measured() const override { return true; }
  Charge charge(const TurnFacts& turn) override;
  Charge charge_emulated(double cost, double cost_of_calls) const override;
  Duration slice(const SliceFacts& facts) const override;
  Duration cost_of_call(const ReplacedCall& call) const override;
  double cost_of_instructions(int all, int pauses, int atomics) const override;
  Duration spin_latency() const override { return costs_.cache_line; }
  Duration wake_latency() const override { return costs_.wake_latency; }

 private:
  CallCosts costs_;
};

}  // namespace vgrid
