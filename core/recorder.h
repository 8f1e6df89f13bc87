// Takes what happened in a run, at the moment that it happens.
#pragma once

#include <string>
#include <string_view>

#include "core/measurements.h"

namespace vgrid {

enum class Channel { out, err };

class Recorder {
 public:
  virtual ~Recorder() = default;

  /// Process ids are those that the host's guests see.
  virtual void process_started(HostId host, Instant at, int pid) = 0;
  virtual void process_exited(HostId host, Instant at, int pid, int wait_status) = 0;
  virtual void delivered(HostId host, Instant at, const FourTuple& ends, Bytes size) = 0;
  virtual void output(HostId host, Instant at, InstanceId instance, Channel channel,
                      std::string_view bytes) = 0;

  virtual void killed_for_memory(HostId host, Instant at, int pid, const std::string& program,
                                 Bytes size) = 0;

  virtual void measured(Measurement measurement) = 0;
  /// Something that the user should know. Each text is reported once.
  virtual void warn(const std::string& text) = 0;
  /// Something made the run depend on the real machine's timing.
  virtual void not_repeatable(const std::string& reason) = 0;
};

}  // namespace vgrid
