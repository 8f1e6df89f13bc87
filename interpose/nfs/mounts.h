// The remote file systems that a host has mounted, and those that it serves.
#pragma once

#include "interpose/nfs/client.h"
#include "interpose/nfs/server.h"

namespace vgrid::nfs {

/// A file or folder of a mount, or nothing.
struct Remote {
  explicit operator bool() const { return node != nullptr; }

  Client* client = nullptr;
  Node* node = nullptr;
};

class Mounts {
 public:
  /// `root` is where the worker finds the host's files.
  Mounts(HostContext& host, HostFiles& files, HostSockets& sockets, std::string root);

  bool empty() const { return clients_.empty(); }
  const std::vector<std::unique_ptr<Client>>& clients() const { return clients_; }
  Remote find(const struct stat& status) const;
  /// Null on a host that serves none.
  const Server* server() const { return server_.get(); }

  /// Returns the guest's end of a new /dev/fuse.
  Fd open_fuse_device();
  bool is_fuse_device(const struct stat& status) const {
    return fuse_devices_.contains(InodeKey::of(status));
  }
  /// Has the daemon behind that device serve a new mount. Returns the folder, as guests see it, that they
  /// must bind to the mount point. Throws CallError if the device is in use.
  std::string add_fuse_mount(const struct stat& device);

  /// Descriptors may have been closed unseen. They are looked at once the present turn is over.
  void expect_closed_files();
  /// Call once all guests are dead.
  void crash();
  void reboot();

 private:
  void add(std::unique_ptr<Client> client);

  HostContext& host_;
  HostFiles& files_;
  std::string root_;
  /// The worker's ends, by the guests'. That of a mounted one has gone to its server.
  std::map<InodeKey, Fd> fuse_devices_;
  std::vector<std::unique_ptr<Client>> clients_;
  std::unique_ptr<Server> server_;
  Timer tidying_;
};

}  // namespace vgrid::nfs
