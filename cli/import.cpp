// `vgrid import`. The work is that of `vgrid-import`, whose libraries must stay out of the process that runs
// hosts.
#include <fmt/format.h>
#include <unistd.h>

#include <utility>

#include "cli/commands.h"
#include "core/errors.h"
#include "core/subprocess.h"
#include "grid/limits.h"

namespace vgrid {

int import_command(const std::string& file, std::optional<std::int64_t> hosts_per_site) {
  if (hosts_per_site && (*hosts_per_site < 1 || std::cmp_greater(*hosts_per_site, limits::kHosts))) {
    throw InputError(fmt::format("--hosts-per-site must be from 1 to the limit of {} hosts", limits::kHosts));
  }
  const std::string program = sibling_program("vgrid-import");
  const std::string count = std::to_string(hosts_per_site.value_or(0));
  execl(program.c_str(), program.c_str(), file.c_str(), hosts_per_site ? count.c_str() : nullptr, nullptr);
  throw_errno("run " + program);
}

}  // namespace vgrid
