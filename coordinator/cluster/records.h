// Carries what a worker records to the controller's Recorder.
#pragma once

#include <memory>

#include "coordinator/run/run.h"

namespace vgrid::cluster {

class RecordBuffer : public Recorder {
 public:
  RecordBuffer();
  ~RecordBuffer() override;

  void process_started(HostId host, Instant at, int pid) override;
  void process_exited(HostId host, Instant at, int pid, int wait_status) override;
  void delivered(HostId host, Instant at, const FourTuple& ends, Bytes size) override;
  void output(HostId host, Instant at, InstanceId instance, Channel channel, std::string_view bytes) override;
  void killed_for_memory(HostId host, Instant at, int pid, const std::string& program, Bytes size) override;
  void measured(Measurement measurement) override;
  void warn(const std::string& text) override;
  void not_repeatable(const std::string& reason) override;
  void trace(HostId host, Instant at, const std::string& line);

  /// All since the last time.
  std::string take();

 private:
  struct Stream;
  std::unique_ptr<Stream> stream_;
};

void replay(std::string records, Recorder& recorder, const RunOptions& options);

}  // namespace vgrid::cluster
