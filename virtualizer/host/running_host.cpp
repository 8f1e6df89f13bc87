#include "virtualizer/host/running_host.h"

#include <fmt/format.h>

#include "virtualizer/host/init/launch_request.h"

namespace vgrid {

std::string Launch::request(const Grid& grid, HostId host) const {
  std::string request;
  const auto add = [&](char kind, const std::string& text) {
    request.append(1, kind).append(text).append(1, '\0');
  };
  add(launch::kUser, task.user);
  if (on_terminal) add(launch::kTerminal, "");
  std::map<std::string, std::string> environment = task.environment;
  environment.insert(grid.spec_of(host).environment.begin(), grid.spec_of(host).environment.end());
  environment.insert({{"PATH", "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"},
                      {"VGRID_HOST", grid.name_of(host)},
                      {"VGRID_SITE", grid.name_of(grid[host].site)},
                      {"VGRID_RANK", std::to_string(rank)},
                      {"VGRID_SIZE", std::to_string(task.hosts.size() * task.count)}});
  if (const auto& price = grid.spec_of(host).price) {
    environment.insert({{"VGRID_PRICE_CORE_HOUR", fmt::to_string(price->core_hour)},
                        {"VGRID_PRICE_HOST_HOUR", fmt::to_string(price->host_hour)}});
  }
  if (!task.is_service()) environment.emplace("VGRID_JOB", task.name);
  for (const auto& [name, value] : environment) add(launch::kVariable, fmt::format("{}={}", name, value));
  // Only a host's first instance writes the files, or one could be rewriting what another reads.
  if (rank % task.count == 0) {
    for (const auto& [path, text] : task.files) {
      add(launch::kFilePath, path);
      add(is_restart ? launch::kTextIfMissing : launch::kFileText, text);
    }
  }
  for (const std::string& argument : task.arguments) add(launch::kArgument, argument);
  return request;
}

}  // namespace vgrid
