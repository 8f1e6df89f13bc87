#include "grid/read/file_systems.h"

#include <fmt/format.h>

#include <set>

#include "grid/limits.h"
#include "grid/read/specs.h"
#include "grid/read/texts.h"

namespace vgrid {
namespace {

using Mounted = std::map<std::pair<HostId, std::string>, std::string>;

/// Why a host cannot mount it, if it cannot.
std::optional<std::string> obstacle_for(HostId host, const FileSystem& system, const Grid& grid,
                                        const Mounted& mounted) {
  const HostSpec& spec = grid.spec_of(host);
  if (const auto other = mounted.find({host, system.mount}); other != mounted.end())
    return fmt::format("{} already has the file system {} at {}", grid.name_of(host), other->second,
                       system.mount);
  if (spec.is_vm)
    return fmt::format("{} is a virtual machine, which must use its own kernel's NFS", grid.name_of(host));
  for (const HostId server : system.servers) {
    const IpVersions other = grid.spec_of(server).ip;
    if (spec.ip != other && spec.ip != IpVersions::dual && other != IpVersions::dual)
      return fmt::format("{} has no version of IP that its server {} has", grid.name_of(host),
                         grid.name_of(server));
  }
  return std::nullopt;
}

}  // namespace

// A component's file system leaves out the hosts that cannot have it. So an experiment can put its clusters'
// homes elsewhere, and a client of two clusters has those of the first.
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
      std::set<HostId> hosts(system.servers.begin(), system.servers.end());
      std::ranges::copy(read_hosts(fields.require("hosts"), *directory), std::inserter(hosts, hosts.end()));
      if (mounted.size() + hosts.size() > limits::kHosts ||
          hosts.size() * system.servers.size() > limits::kTargets)
        entry.fail(fmt::format("past the limit of {} mounts, or of {} pairs of a host and a server",
                               limits::kHosts, limits::kTargets));
      const auto obstacle = [&](HostId host) { return obstacle_for(host, system, grid, mounted); };
      if (fragment.use &&
          std::ranges::any_of(system.servers, [&](HostId host) { return obstacle(host).has_value(); }))
        continue;
      for (const HostId host : hosts) {
        if (const auto reason = obstacle(host); !reason) {
          system.hosts.push_back(host);
          mounted[{host, system.mount}] = system.name;
        } else if (!fragment.use) {
          entry.fail(*reason);
        }
      }
      systems.push_back(std::move(system));
    }
  }
  return systems;
}

}  // namespace vgrid
