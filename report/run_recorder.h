// Records a run: writes the logs as they come, and keeps what the summary and the database need.
#pragma once

#include <functional>
#include <map>

#include "core/fd.h"
#include "report/folder.h"
#include "report/records.h"

namespace vgrid {

class RunRecorder : public Recorder {
 public:
  struct MemoryKill {
    HostId host;
    Instant at;
    int pid;
    std::string program;
    Bytes size;
  };
  using Warner = std::function<void(const std::string&)>;

  /// With no folder, the logs are dropped.
  RunRecorder(const Experiment& experiment, const ResultsFolder* folder, Warner warner);

  void process_started(HostId host, Instant at, int pid) override;
  void process_exited(HostId host, Instant at, int pid, int wait_status) override;
  void delivered(HostId host, Instant at, const FourTuple& ends, Bytes size) override;
  void output(HostId host, Instant at, InstanceId instance, Channel channel, std::string_view bytes) override;
  void killed_for_memory(HostId host, Instant at, int pid, const std::string& program, Bytes size) override;
  void measured(Measurement measurement) override { records.add(std::move(measurement)); }
  void warn(const std::string& text) override;
  void not_repeatable(const std::string& reason) override;
  void trace(HostId host, Instant at, const std::string& line);

  std::string fingerprint() const;
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// What has made the run depend on the machine, beside its measured times.
  const std::vector<std::string>& reasons_not_repeatable() const { return reasons_; }
  const std::vector<MemoryKill>& memory_kills() const { return memory_kills_; }

  Records records;

 private:
  void absorb(HostId host, Instant at, std::initializer_list<std::uint64_t> facts);
  void append(const std::filesystem::path& path, std::string_view bytes);

  const Grid& grid_;
  const ResultsFolder* folder_;
  Warner warner_;
  std::vector<Instance> instances_;
  /// One hash for each host, so that the order among hosts plays no part.
  std::map<HostId, std::uint64_t> histories_;
  std::map<std::string, Fd> open_files_;
  std::vector<std::string> warnings_;
  std::vector<std::string> reasons_;
  std::vector<MemoryKill> memory_kills_;
};

}  // namespace vgrid
