// Finds out which job a service's process works for, so that what a job starts through sshd, a batch system
// or a gatekeeper counts for that job.
//
// A process passes to a job at exec, in two ways. Its environment names the job, as batch systems hand on the
// submitter's variables. Or it was forked for a connection from that job, and now runs another program than
// the server's. A server that only forks, or runs itself again, is doing its own work.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/address.h"
#include "core/ids.h"
#include "interpose/task/inode_key.h"

namespace vgrid {

struct Process;
struct Thread;

/// What a process was forked for.
struct JobRequest {
  InstanceId job;
  InodeKey server_program;
};

/// A job has begun to connect.
struct JobConnection {
  /// The address of the host that it connects to. Loopback's addresses alone would not tell.
  Ipv4 server;
  /// As the server will see them.
  FourTuple ends;
  InstanceId job;
};

class JobTracker {
 public:
  /// Whether this worker has the host of that address.
  std::function<bool(Ipv4)> is_here;
  /// The instance that the variables VGRID_JOB and VGRID_RANK name.
  std::function<std::optional<InstanceId>(std::string_view job, std::size_t rank)> find_job;

  /// Keeps a connection for `take_client`, or else for `take_remote`.
  void add(const JobConnection& connection);
  /// The job that has opened a connection, which `server` now accepts or has refused.
  std::optional<InstanceId> take_client(Ipv4 server, const FourTuple& ends);
  /// The connections to other workers' hosts that have been added since the last call.
  std::vector<JobConnection> take_remote() { return std::exchange(remote_, {}); }

  static void forked(const Thread& parent, Process& child);
  /// The job that a service's process works for, now that it has called exec.
  std::optional<InstanceId> client_after_exec(const Process& process) const;

 private:
  std::map<std::pair<Ipv4, FourTuple>, InstanceId> clients_;
  std::vector<JobConnection> remote_;
};

}  // namespace vgrid
