#include "grid/read/file_systems.h"

#include <fmt/format.h>

#include <set>

#include "grid/limits.h"
#include "grid/read/specs.h"
#include "grid/read/texts.h"

namespace vgrid {
namespace {

using Mounted = std::map<std::pair<HostId, std::string>, std::string>;

void check_host(const yaml::Value& entry, const FileSystem& system, HostId host, const Grid& grid) {
  const HostSpec& spec = grid.spec_of(host);
  if (spec.is_vm)
    entry.fail(
        fmt::format("{} is a virtual machine, which must use its own kernel's NFS", grid.name_of(host)));
  for (const HostId server : system.servers) {
    const IpVersions other = grid.spec_of(server).ip;
    if (spec.ip != other && spec.ip != IpVersions::dual && other != IpVersions::dual)
      entry.fail(fmt::format("{} has no version of IP that its server {} has", grid.name_of(host),
                             grid.name_of(server)));
  }
}

}  // namespace

// A component's file system gives way where the host has one at that path already. So an experiment can put
// its clusters' homes elsewhere, and a client of two clusters has those of the first.
std::vector<FileSystem> read_file_systems(const std::vector<Fragment>& fragments, const Grid& grid) {
  std::vector<FileSystem> systems;
  std::optional<Directory> directory;
  Mounted mounted;
  for (const Fragment& fragment : fragments) {
    for (const yaml::Value& entry : fragment.top.entries("filesystems")) {
      if (!directory) directory.emplace(grid);
      const yaml::Fields fields(entry, {"server", "mount", "hosts"});
      const yaml::Value mount = fields.require("mount");
      const yaml::Value servers = fields.require("server");
      if (fragment.use && servers.flat_items().empty()) continue;
      FileSystem system{fragment.full_name(entry.key()), read_hosts(servers, *directory),
                        read_mount_point(mount, mount.text())};
      check_task_name(entry, system.name);
      const auto is_taken = [&](HostId host) { return mounted.contains({host, system.mount}); };
      if (fragment.use && std::ranges::any_of(system.servers, is_taken)) continue;
      std::set<HostId> hosts(system.servers.begin(), system.servers.end());
      std::ranges::copy(read_hosts(fields.require("hosts"), *directory), std::inserter(hosts, hosts.end()));
      if (fragment.use) std::erase_if(hosts, is_taken);
      if (mounted.size() + hosts.size() > limits::kHosts ||
          hosts.size() * system.servers.size() > limits::kTargets)
        entry.fail(fmt::format("past the limit of {} mounts, or of {} pairs of a host and a server",
                               limits::kHosts, limits::kTargets));
      for (const HostId host : hosts) {
        check_host(entry, system, host, grid);
        if (const auto [other, is_new] = mounted.try_emplace({host, system.mount}, system.name); !is_new)
          mount.fail(
              fmt::format("{} already has the file system {} there", grid.name_of(host), other->second));
      }
      system.hosts.assign(hosts.begin(), hosts.end());
      systems.push_back(std::move(system));
    }
  }
  return systems;
}

}  // namespace vgrid
