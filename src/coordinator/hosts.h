// The worker of a run, with its network and its hosts. A host is made when it first runs something.
#pragma once

#include "coordinator/run.h"
#include "virtualizer/virtual_host.h"

namespace vgrid {

class Hosts {
 public:
  Hosts(const Experiment& experiment, Recorder& recorder, const RunOptions& options, const PinnedCore& core);
  Hosts(const Hosts&) = delete;
  ~Hosts();

  Worker& worker() { return worker_; }
  Network& network() { return *network_; }
  VirtualHost& operator[](HostId id);
  /// Those of these that do not exist are about to be made.
  void expect(std::vector<HostId> hosts);
  /// Null for a host that has run nothing.
  VirtualHost* find(HostId id);
  /// A new speed or load, which a host that is made later has too.
  void change(HostId id, const Change& change);

 private:
  const Experiment& experiment_;
  const RunOptions& options_;
  Directory directory_;
  Spawner spawner_;
  EventQueue events_;
  Worker worker_;
  std::unique_ptr<Network> network_;
  std::map<HostId, VirtualHost> hosts_;
  std::map<HostId, Change> early_changes_;
};

}  // namespace vgrid
