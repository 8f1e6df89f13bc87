// Makes hosts. It is a process of its own, single-threaded and small, which holds the run's user, mount and
// network namespaces. The worker stays outside them.
#pragma once

#include "interpose/guest_host.h"
#include "virtualizer/setup/file_view.h"

namespace vgrid {

class Spawner {
 public:
  Spawner(const Experiment& experiment, const RunFolders& folders);
  Spawner(const Spawner&) = delete;
  ~Spawner();

  /// Whether the run has one real user id, so that vgrid must keep the guests'.
  bool keeps_ids() const { return keeps_ids_; }
  const setup::Skeleton& skeleton(HostId host) const { return view_.skeleton(host); }

  GuestHost::Init make_host(HostId host);
  /// Kills every process of every host, and waits until all are gone.
  void end_all();

 private:
  [[noreturn]] void serve(const Experiment& experiment, int socket) const;
  void map_ids() const;

  bool keeps_ids_;
  setup::FileView view_;
  pid_t pid_ = 0;
  Fd socket_;
  std::vector<pid_t> inits_;
};

}  // namespace vgrid
