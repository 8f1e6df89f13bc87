// The ranks of a run on several workers, as the controller sees them: it starts them, trades messages with
// them, notices when one falls silent, and shuts them down.
#pragma once

#include "coordinator/cluster/control_socket.h"
#include "coordinator/cluster/launch.h"
#include "coordinator/cluster/scratch_folder.h"

namespace vgrid::cluster {

class Cluster {
 public:
  struct Received {
    std::size_t worker;
    MessageType type;
    std::string bytes;
  };

  /// Returns once all have reported. Throws MachineError if they do not, or if their versions differ.
  explicit Cluster(const HostList& host_list);
  Cluster(const Cluster&) = delete;
  ~Cluster() { shut_down(); }

  std::size_t workers() const { return host_list_.workers; }
  int first_rank() const { return host_list_.rank ? 0 : 1; }
  /// What the worker's machine calls itself.
  const std::string& machine_of(std::size_t worker) const { return ranks_[worker + first_rank()].machine; }
  /// "worker 1 on rack7".
  std::string title_of(std::size_t worker) const;

  void send(std::size_t worker, MessageType type, std::string bytes = {});
  /// Waits for a moment. Throws MachineError if the control socket has broken.
  std::optional<Received> receive();
  bool is_lost(std::size_t worker) const {
    return ranks_[worker + first_rank()].missed_heartbeats > kMostMissedHeartbeats;
  }
  /// Why a run cannot go on without this worker.
  std::string describe_loss(std::size_t worker) const;

 private:
  struct WorkerRank {
    std::string machine;
    int missed_heartbeats = 0;
  };

  void await_control_socket(const Fd& listener);
  void greet();
  void shut_down();
  [[noreturn]] void fail(const std::string& what);

  HostList host_list_;
  std::vector<WorkerRank> ranks_;
  ScratchFolder scratch_{"vgrid-mpi"};
  std::unique_ptr<Subprocess> launcher_;
  std::optional<ControlSocket> control_;
  Duration quiet_time_{};
};

/// A name that no other run has.
std::string unique_name();

}  // namespace vgrid::cluster
