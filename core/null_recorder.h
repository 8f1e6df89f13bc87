// A Recorder that keeps nothing, for runs that are not the user's experiment.
#pragma once

#include "core/recorder.h"

namespace vgrid {

struct NullRecorder : Recorder {
  void process_started(HostId, Instant, int) override {}
  void process_exited(HostId, Instant, int, int) override {}
  void delivered(HostId, Instant, const FourTuple&, Bytes) override {}
  void output(HostId, Instant, InstanceId, Channel, std::string_view) override {}
  void killed_for_memory(HostId, Instant, int, const std::string&, Bytes) override {}
  void measured(Measurement) override {}
  void warn(const std::string&) override {}
  void not_repeatable(const std::string&) override {}
};

}  // namespace vgrid
