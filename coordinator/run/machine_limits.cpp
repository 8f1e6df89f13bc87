#include "coordinator/run/machine_limits.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <set>

#include "core/errors.h"
#include "core/fd.h"
#include "core/text.h"
#include "grid/real_stacks.h"

namespace vgrid {
namespace {

namespace fs = std::filesystem;

/// The worker's own, its open logs and its pidfds, and room for those that the DescriptorStore has fetched.
constexpr std::uint64_t kFixedDescriptors = 512;
constexpr std::uint64_t kFixedProcesses = 8;
// The kernel's memory for namespaces and mounts included, in KiB.
constexpr std::uint64_t kHostMemory = 512;
constexpr std::uint64_t kProcessMemory = 128;
/// QEMU and a booted guest.
constexpr std::uint64_t kVmMemory = 256 << 10;

/// Instances with the same `at` and `after` start at the same instant, and a service stays.
std::uint64_t instances_at_once(const Experiment& experiment) {
  std::uint64_t services = 0;
  std::uint64_t most_jobs = 0;
  std::map<std::pair<Instant, std::vector<std::size_t>>, std::uint64_t> together;
  for (const Task& task : experiment.tasks) {
    const std::uint64_t count = task.hosts.size() * task.count;
    if (task.is_service()) {
      services += count;
    } else {
      most_jobs = std::max(most_jobs, together[{task.at, task.after}] += count);
    }
  }
  return services + most_jobs;
}

/// The number that follows `label` in a file. A missing file, or "max", is no limit.
std::uint64_t number_in(const fs::path& file, std::string_view label = "") {
  const std::string text = read_file(file).value_or("");
  const std::size_t start = text.find(label);
  if (start == std::string::npos) return UINT64_MAX;
  char* end = nullptr;
  const char* digits = text.c_str() + start + label.size();
  const std::uint64_t number = std::strtoull(digits, &end, 10);
  return end == digits ? UINT64_MAX : number;
}

/// The least value of a setting in this process's control group and those above it.
std::uint64_t cgroup_limit(const char* setting) {
  std::uint64_t least = UINT64_MAX;
  const std::string groups = read_file("/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(groups, '\n')) {
    if (!line.starts_with("0::/")) continue;
    fs::path folder = "/sys/fs/cgroup";
    least = number_in(folder / setting);
    for (const fs::path& part : fs::path(line.substr(4)))
      least = std::min(least, number_in((folder /= part) / setting));
  }
  return least;
}

rlimit limit_on(int resource) {
  rlimit limit{};
  getrlimit(resource, &limit);
  return limit;
}

std::size_t hosts_in_use(const Experiment& experiment) {
  std::set<HostId> used;
  for (const Task& task : experiment.tasks) used.insert(task.hosts.begin(), task.hosts.end());
  return used.size();
}

}  // namespace

std::size_t descriptor_limit() { return limit_on(RLIMIT_NOFILE).rlim_max; }

std::size_t descriptors_kept_by_host(const Experiment& experiment) {
  constexpr std::size_t kMostKept = 4096;
  return std::min(kMostKept, descriptor_limit() / 4) / std::max<std::size_t>(hosts_in_use(experiment), 1);
}

void check_machine_limits(const Experiment& experiment) {
  const std::uint64_t hosts = hosts_in_use(experiment);
  const std::uint64_t instances = instances_at_once(experiment);

  std::string shortages;
  const auto require = [&](std::uint64_t needed, std::uint64_t limit, std::string_view name,
                           const char* unit = "") {
    if (needed > limit)
      shortages += fmt::format("\n  {0} is {1}{3}, and at least {2}{3} is needed", name, limit, needed, unit);
  };
  require(kFixedDescriptors, descriptor_limit(),
          "the hard limit on open descriptors (RLIMIT_NOFILE, ulimit -Hn)");
  const std::uint64_t processes = kFixedProcesses + hosts + instances;
  if (geteuid() != 0)
    require(processes, limit_on(RLIMIT_NPROC).rlim_cur, "the limit on processes (RLIMIT_NPROC, ulimit -u)");
  require(processes, number_in("/proc/sys/kernel/pid_max"), "kernel.pid_max");
  require(processes, number_in("/proc/sys/kernel/threads-max"), "kernel.threads-max");
  require(processes, cgroup_limit("pids.max"), "the control group's pids.max");
  for (const char* kind : {"cgroup", "ipc", "mnt", "net", "pid", "uts"}) {
    const std::string name = fmt::format("max_{}_namespaces", kind);
    require(hosts + 1, number_in("/proc/sys/user/" + name), "user." + name);
  }
  const std::uint64_t mebibytes =
      (hosts * kHostMemory + instances * kProcessMemory + vms_in_use(experiment).size() * kVmMemory) >> 10;
  require(mebibytes, number_in("/proc/meminfo", "MemAvailable:") >> 10, "the free memory (MemAvailable)",
          " MiB");
  require(mebibytes, cgroup_limit("memory.max") >> 20, "the control group's memory.max", " MiB");
  if (shortages.empty()) return;
  throw MachineError(fmt::format("this machine cannot hold {} with {} at once:{}", counted(hosts, "host"),
                                 counted(instances, "program"), shortages));
}

}  // namespace vgrid
