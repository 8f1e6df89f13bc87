#include "interpose/nfs/mounts.h"

#include <sys/socket.h>

#include "core/errors.h"
#include "interpose/nfs/fuse_server.h"
#include "interpose/nfs/network_servers.h"

namespace vgrid::nfs {

Mounts::Mounts(HostContext& host, HostFiles& files, HostSockets& sockets, std::string root)
    : host_(host), files_(files), root_(std::move(root)), tidying_(host.worker.events, host.facts().owner) {
  for (const FileSystemFacts& facts : host.facts().file_systems) {
    const bool is_own = facts.place_among_servers && facts.servers.size() == 1;
    add(std::make_unique<Client>(host, files, facts.folder,
                                 std::make_unique<NetworkServers>(host, sockets.transport(), facts),
                                 is_own ? Client::Kind::own : Client::Kind::remote));
    if (facts.place_among_servers && !server_) server_ = std::make_unique<Server>(host, sockets);
  }
}

void Mounts::add(std::unique_ptr<Client> client) {
  clients_.push_back(std::move(client));
  host_.has_remote_files = true;
}

Fd Mounts::open_fuse_device() {
  FdPair ends = socket_pair(SOCK_SEQPACKET);
  struct stat status {};
  checked(fstat(ends.second.get(), &status), "look at a socket");
  fuse_devices_[InodeKey::of(status)] = std::move(ends.first);
  return std::move(ends.second);
}

std::string Mounts::add_fuse_mount(const struct stat& device) {
  Fd socket = is_fuse_device(device) ? std::move(fuse_devices_.at(InodeKey::of(device))) : Fd();
  if (!socket) throw CallError{EINVAL};
  const std::string folder = "/grid/.fuse/" + std::to_string(clients_.size());
  add(std::make_unique<Client>(host_, files_, root_ + folder,
                               std::make_unique<FuseServer>(host_, std::move(socket)), Client::Kind::fuse));
  return folder + "/tree";
}

Remote Mounts::find(const struct stat& status) const {
  for (const auto& client : clients_) {
    if (Node* node = client->nodes.find(InodeKey::of(status))) return {client.get(), node};
  }
  return {};
}

void Mounts::expect_closed_files() {
  if (empty() || tidying_.pending()) return;
  tidying_.set(host_.now(), [this] {
    for (const auto& client : clients_) client->let_go_of_closed();
  });
}

void Mounts::crash() {
  tidying_.cancel();
  for (const auto& client : clients_) client->crash();
  if (server_) server_->crash();
}

void Mounts::reboot() {
  if (server_) server_->reboot();
}

}  // namespace vgrid::nfs
