// Changes a host's clocks, and moves what waits on them. None of this touches the machine's own.
#pragma once

#include "interpose/cpu/clock_discipline.h"
#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"

namespace vgrid {

class Timekeeper {
 public:
  Timekeeper(HostContext& host, const ProcessTable& processes)
      : host_(host), processes_(processes), next_second_(host.worker.events, host.facts().owner, true) {}

  void step(Duration by);
  /// In parts per million.
  void set_drift(double drift);
  /// For adjtimex. Returns its result.
  int adjust(timex& request);
  void reboot();

 private:
  void follow_discipline();
  void move_waits(bool has_stepped);

  HostContext& host_;
  const ProcessTable& processes_;
  ClockDiscipline discipline_;
  double correction_ = 0;
  Timer next_second_;
};

}  // namespace vgrid
