// The worker of a run, with its network and its hosts. A process host is made when it first runs something,
// and a virtual machine or a file server before time 0.
#pragma once

#include <list>

#include "coordinator/jobs/host_pool.h"
#include "coordinator/run/run.h"
#include "coordinator/run/uptimes.h"
#include "virtualizer/host/spawner.h"
#include "virtualizer/vm/hypervisor.h"
#include "virtualizer/vm/outside_interface.h"

namespace vgrid {

class Hosts final : public HostPool {
 public:
  Hosts(const Experiment& experiment, Recorder& recorder, const RunOptions& options, const PinnedCore& core);
  Hosts(const Hosts&) = delete;
  ~Hosts() override;

  /// Boots the virtual machines, and opens the outside interfaces.
  void bring_in_real_stacks();
  void start_file_servers();

  Worker& worker() { return worker_; }
  const Directory& directory() const { return directory_; }
  Uptimes& uptimes() { return uptimes_; }
  Network& network() { return *network_; }
  bool is_here(HostId id) const override { return network_->is_here(experiment_.grid[id].node); }
  RunningHost& operator[](HostId id) override;
  RunningHost* find(HostId id) override;
  void expect(std::vector<HostId> hosts) override;
  /// These throw MachineError if one of vgrid's own processes has been killed. The first is quick.
  void check_spawner() const { spawner_.check(); }
  void check_all() const;
  /// Gives the Recorder all that has been measured so far.
  void flush(Duration wall_time) const;
  /// For a process host. Returns the exit status of the shell, after which no guest may run.
  int run_shell(HostId id);
  /// Writes what is to be kept of the hosts, once the run is over.
  void close() const;
  /// A new speed, load or clock, which a host that is made later has too.
  void change(HostId id, const Change& change);
  void change_disk(HostId id, const std::string& mount, const Change& change);
  /// The run turns out to have ended at a time that has passed, so nothing after it is to be charged.
  void end_at(Instant end);

 private:
  bool will_run(HostId id);

  const Experiment& experiment_;
  const RunOptions& options_;
  const PinnedCore& core_;
  Directory directory_;
  Uptimes uptimes_{experiment_.grid};
  Spawner spawner_;
  EventQueue events_;
  Interposer interposer_;
  Worker& worker_ = interposer_.worker;
  std::unique_ptr<Network> network_;
  std::unique_ptr<vm::Hypervisor> hypervisor_;
  std::map<HostId, std::unique_ptr<RunningHost>> hosts_;
  std::list<vm::OutsideInterface> outside_;
  std::map<HostId, Change> early_changes_;
};

}  // namespace vgrid
