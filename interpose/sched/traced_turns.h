// Runs the turns of a host's real threads. It chooses each turn's slice, and prepares its measurement.
#pragma once

#include "interpose/sched/run_ahead.h"
#include "interpose/sched/turn.h"

namespace vgrid {

class TracedTurns : public TurnRunner {
 public:
  explicit TracedTurns(TurnParts& parts) : parts_(parts), host_(parts.host) {}

  TurnResult run(Thread& thread, Outcome& outcome, int cores_woken) override;

 private:
  void prepare_measurement(Thread& thread, Turn::Terms& terms, bool is_brief);

  TurnParts& parts_;
  HostContext& host_;
  RunAhead run_ahead_{parts_};
};

}  // namespace vgrid
