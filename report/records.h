// The measurements of a run, from all its workers, kept within bounds.
//
// Of very many processes the longest stay, and of very many connections the largest. The jobs' totals count
// all.
#pragma once

#include <map>
#include <set>

#include "core/measurements.h"
#include "grid/experiment.h"

namespace vgrid {

/// The most spans that each series of this experiment may have.
std::size_t detail_for(const Experiment& experiment);

class Records {
 public:
  /// Of a process or a connection.
  using Key = std::pair<HostId, std::uint64_t>;
  struct Process {
    ProcessRecord record;
    /// The seconds of each activity. They stay when its spans have to go.
    Series::Levels spent;
  };

  void add(Measurement measurement);
  /// Comes down to the bounds. `add` lets things grow to twice these.
  void prune();
  /// What has passed between hosts by /grid/shared.
  Bytes shared_bytes() const;

  std::map<Key, Process> processes;
  std::map<Key, ConnectionRecord> connections;
  std::map<InstanceId, std::map<InstanceId, Spans>> instances;
  std::map<HostId, HostRecord> hosts;
  /// By link and direction, and then by worker.
  std::map<std::pair<LinkId, bool>, std::map<std::size_t, LinkRecord>> links;
  std::map<std::variant<HostId, LinkId>, Uptime> uptimes;
  std::map<Blocked, BlockRecord> blocks;
  std::set<ProgramRecord> programs;
  std::map<std::size_t, WorkerRecord> workers;
  /// How many each host has had.
  std::map<HostId, std::uint64_t> process_counts;
  std::map<HostId, std::uint64_t> connection_counts;

 private:
  void take(ProcessRecord record);
  void take(ConnectionRecord record);
  void take(ProgramRecord record);
  void take(InstanceRecord record) {
    instances[record.instance][record.through] = std::move(record.activity);
  }
  void take(HostRecord record) {
    const HostId host = record.host;
    hosts[host] = std::move(record);
  }
  void take(LinkRecord record) {
    LinkRecord& kept = links[{record.link, record.from_a}][record.worker];
    kept = std::move(record);
  }
  void take(UptimeRecord record) { uptimes[record.owner] = std::move(record.uptime); }
  void take(const BlockRecord& record) { blocks[record.what] = record; }
  void take(WorkerRecord record) { workers[record.worker] = std::move(record); }

  std::size_t process_spans_ = 0;
};

}  // namespace vgrid
