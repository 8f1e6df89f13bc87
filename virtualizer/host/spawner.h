// Makes hosts. It is a process of its own, single-threaded and small, which holds the run's user, mount and
// network namespaces. The worker stays outside them.
#pragma once

#include <deque>

#include "interpose/host/guest_host.h"
#include "virtualizer/host/core_pinning.h"
#include "virtualizer/host/setup/file_view.h"

namespace vgrid {

class Spawner {
 public:
  Spawner(const Experiment& experiment, const RunFolders& folders, const PinnedCore& core,
          std::size_t workers);
  Spawner(const Spawner&) = delete;
  ~Spawner();

  /// Whether the run has one real user id, so that vgrid must keep the guests'.
  bool keeps_ids() const { return keeps_ids_; }
  pid_t pid() const { return pid_; }
  const setup::FileView& view() const { return view_; }
  const setup::Skeleton& skeleton(HostId host) const { return view_.skeleton(host); }

  /// These are about to be made, in this order. Spare cores then make a few ahead.
  void expect(const std::vector<HostId>& hosts);
  GuestHost::Init make_host(HostId host);
  /// For a virtual machine: makes only the files. Returns a process that has them as its root, and does
  /// nothing.
  pid_t make_view(HostId host);
  /// Throws MachineError if its process has been killed, and with it every host, or if the hosts have no room
  /// left.
  void check() const;
  /// Kills every process of every host, and waits until all are gone.
  void end_all();

 private:
  struct PendingHost {
    Fd control;
    pid_t pid = 0;
  };

  void begin_host(HostId host);
  PendingHost await_host(HostId host);
  [[noreturn]] void serve(const Experiment& experiment, int socket);
  void map_ids() const;

  const PinnedCore& core_;
  bool keeps_ids_;
  setup::FileView view_;
  pid_t pid_ = 0;
  Fd socket_;
  std::vector<pid_t> inits_;
  /// The process behind a view lasts as long as its socket.
  std::vector<Fd> views_;
  std::deque<HostId> expected_;
  std::map<HostId, PendingHost> pending_;
  /// The hosts that have been asked for, and whose pid is still to come.
  std::deque<HostId> unanswered_;
};

}  // namespace vgrid
