#include "virtualizer/host/setup/kernel_folders.h"

#include <fmt/format.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "core/errors.h"
#include "core/fd.h"
#include "core/machine.h"
#include "core/text.h"
#include "interpose/fs/core_sets.h"
#include "interpose/fs/energy_counter.h"

namespace vgrid::setup {
namespace {

constexpr unsigned long kInert = MS_NOSUID | MS_NODEV | MS_NOEXEC;

constexpr const char* kHugePages = "kernel/mm/transparent_hugepage";

// In a user namespace, a new /proc or /sys must treat access times as the machine's own does.
unsigned long flags_like(const char* path) {
  struct statvfs machine {};
  statvfs(path, &machine);
  const unsigned long files = machine.f_flag & ST_NOATIME    ? MS_NOATIME
                              : machine.f_flag & ST_RELATIME ? 0
                                                             : MS_STRICTATIME;
  return kInert | files | (machine.f_flag & ST_NODIRATIME ? MS_NODIRATIME : 0);
}

fs::path hardware_folder(const HostSpec& host) {
  return fs::path(kStage) / fmt::format("hardware-{}-{}-{}", host.cores, host.memory.value_or(Bytes{}).count,
                                        host.power.has_value());
}

void write_line(const fs::path& file, const std::string& text) {
  fs::create_directories(file.parent_path());
  write_file(file, text + "\n");
}

void write_set(const fs::path& mask_file, const fs::path& list_file, const std::vector<bool>& cores) {
  write_line(mask_file, core_mask(cores));
  write_line(list_file, core_list(cores));
}

// One package and one memory node, with no shared threads.
void describe_core(const fs::path& sys, int core, const std::vector<bool>& all) {
  const std::string name = fmt::format("cpu{}", core);
  const fs::path topology = sys / "devices/system/cpu" / name / "topology";
  std::vector<bool> itself(all.size());
  itself[core] = true;
  write_line(topology / "../online", "1");
  write_line(topology / "core_id", std::to_string(core));
  write_line(topology / "physical_package_id", "0");
  for (const std::string set : {"core_cpus", "thread_siblings"})
    write_set(topology / set, topology / (set + "_list"), itself);
  for (const std::string set : {"package_cpus", "core_siblings"})
    write_set(topology / set, topology / (set + "_list"), all);
  fs::create_directory_symlink("../../node/node0", topology / "../node0");
  fs::create_directory_symlink("../../cpu/" + name, sys / "devices/system/node/node0" / name);
  fs::create_directory_symlink("../../../devices/system/cpu/" + name, sys / "bus/cpu/devices" / name);
}

// Each core has caches like the machine's first, and shares only the third level. The files are hard links,
// as a host may have a thousand cores.
void describe_caches(const fs::path& cpus, int core) {
  const fs::path own = cpus / fmt::format("cpu{}", core);
  for (int index = 0;; ++index) {
    const fs::path cache = fmt::format("cache/index{}", index);
    const fs::path real = "/sys/devices/system/cpu/cpu0" / cache;
    const auto level = read_file(real / "level");
    if (!level) return;
    fs::create_directories(own / cache);
    for (const char* name : {"level", "type", "size", "coherency_line_size", "number_of_sets",
                             "physical_line_partition", "ways_of_associativity"}) {
      if (core == 0) write_file(own / cache / name, read_file(real / name).value_or("0\n"));
      if (core > 0) fs::create_hard_link(cpus / "cpu0" / cache / name, own / cache / name);
    }
    const std::string sharers =
        own / "topology" / (std::stoi(*level) >= 3 ? "core_siblings" : "thread_siblings");
    fs::create_hard_link(sharers, own / cache / "shared_cpu_map");
    fs::create_hard_link(sharers + "_list", own / cache / "shared_cpu_list");
  }
}

// A host has none of the machine's devices, and so none of their counters and sensors.
void describe_rest(const fs::path& sys, const HugePageSettings& huge_pages) {
  for (const char* folder : {"block", "class/block", "dev/block", "dev/char", "devices/virtual/net",
                             "firmware", "fs/cgroup", "kernel/mm/hugepages", "module"})
    make_folder(sys / folder);
  for (const char* name : {"available_clocksource", "current_clocksource"})
    write_line(sys / "devices/system/clocksource/clocksource0" / name, "tsc");
  for (const auto& [name, text] : huge_pages) write_line(sys / kHugePages / name, text);
}

// One zone stands for the whole host. vgrid answers the reads of its counter, which never wraps.
void describe_power_zone(const fs::path& sys) {
  const fs::path counter = sys / fs::path(kEnergyCounter).lexically_relative("/sys");
  const fs::path zone = counter.parent_path();
  write_line(zone / "name", "package-0");
  write_line(zone / "enabled", "0");
  write_line(zone / "max_energy_range_uj", std::to_string(INT64_MAX));
  write_file(counter, "");
  fs::resize_file(counter, 4096);
  make_folder(sys / "class/powercap");
  for (const fs::path& folder : {zone, zone.parent_path()})
    fs::create_directory_symlink(folder.lexically_relative(sys / "class/powercap"),
                                 sys / "class/powercap" / folder.filename());
}

void mount_dev(const fs::path& dev, const HostSpec& host, bool keeps_ids) {
  make_folder(dev / "shm", 01777);
  // Files in /dev/shm count towards the host's memory limit.
  if (host.memory)
    mount_new("tmpfs", dev / "shm", MS_NOSUID | MS_NODEV, fmt::format("size={}", host.memory->count));
  // Read-only, a device still takes writes, but its mode and owner on the machine cannot be changed.
  for (const char* name : {"null", "zero", "full", "random", "urandom", "tty"})
    bind_read_only(fs::path("/dev") / name, dev / name);
  // vgrid answers for this device.
  checked(mknod((dev / "fuse").c_str(), S_IFREG, 0), "make /dev/fuse");
  chmod((dev / "fuse").c_str(), 0666);
  mount_new("devpts", dev / "pts", MS_NOSUID | MS_NOEXEC,
            std::string("newinstance,ptmxmode=0666,mode=0620") + (keeps_ids ? "" : ",gid=5"));
  fs::create_symlink("pts/ptmx", dev / "ptmx");
  fs::create_symlink("/proc/self/fd", dev / "fd");
  int number = 0;
  for (const char* name : {"stdin", "stdout", "stderr"})
    fs::create_symlink(fmt::format("/proc/self/fd/{}", number++), dev / name);
}

// vgrid answers the reads and writes of these empty files. The kernel's own are read-only, and in a network
// namespace it may have none in net/core.
void mount_net_settings(const fs::path& sys, const fs::path& scratch) {
  for (const char* folder : {"net/core", "net/ipv4"}) make_folder(scratch / folder);
  bind_read_only(scratch / "net/core", sys / "net/core");
  for (const std::string& name : NetSettings::names()) {
    const fs::path path = sysctl_path(name);
    checked(mknod((scratch / path).c_str(), S_IFREG | 0644, 0), "make the file of a network setting");
    bind(scratch / path, sys / path);
  }
}

}  // namespace

HugePageSettings read_huge_page_settings() {
  HugePageSettings settings;
  for (const char* name :
       {"defrag", "enabled", "hpage_pmd_size", "khugepaged/max_ptes_none", "shmem_enabled"}) {
    if (const auto text = read_file(fs::path("/sys") / kHugePages / name)) settings[name] = trimmed(*text);
  }
  return settings;
}

void prepare_hardware_folders(const HostSpec& host, const HugePageSettings& huge_pages) {
  const fs::path sys = hardware_folder(host);
  if (fs::exists(sys)) return;
  const std::vector<bool> all(host.cores, true);
  const fs::path cpu = sys / "devices/system/cpu";
  const fs::path nodes = sys / "devices/system/node";
  for (const char* name : {"online", "possible", "present"}) write_line(cpu / name, core_list(all));
  write_line(cpu / "offline", "");
  write_line(cpu / "kernel_max", std::to_string(host.cores - 1));
  for (const char* name : {"online", "possible", "has_cpu", "has_memory", "has_normal_memory"})
    write_line(nodes / name, "0");
  write_set(nodes / "node0/cpumap", nodes / "node0/cpulist", all);
  write_line(nodes / "node0/distance", "10");
  write_line(nodes / "node0/meminfo", fmt::format("Node 0 MemTotal: {0:>14} kB\nNode 0 MemFree: {0:>15} kB",
                                                  host.memory.value_or(machine_memory()).count / 1024));
  make_folder(sys / "bus/cpu/devices");
  make_folder(sys / "bus/node/devices");
  fs::create_directory_symlink("../../../devices/system/node/node0", sys / "bus/node/devices/node0");
  for (int core = 0; core < host.cores; ++core) {
    describe_core(sys, core, all);
    describe_caches(cpu, core);
  }
  describe_rest(sys, huge_pages);
  if (host.power) describe_power_zone(sys);
  // The kernel lists interfaces in an order that differs from run to run.
  make_folder(sys / "class/net");
  for (const std::string name : {"lo", "eth0"})
    fs::create_directory_symlink("../../devices/virtual/net/" + name, sys / "class/net" / name);
}

void mount_kernel_folders(const fs::path& root, const fs::path& scratch, const HostSpec& host,
                          bool keeps_ids) {
  mount_dev(root / "dev", host, keeps_ids);
  mount_new("proc", root / "proc", flags_like("/proc"));
  for (const char* name :
       {"sys", "sysrq-trigger", "irq", "bus", "fs", "acpi", "scsi", "driver", "mtrr", "dynamic_debug"}) {
    if (fs::exists(root / "proc" / name)) bind_read_only(root / "proc" / name, root / "proc" / name);
  }
  mount_net_settings(root / "proc/sys", scratch / "sysctl");
  // Of the kernel's own /sys, a host gets only the interfaces of its namespace.
  mount_new("sysfs", scratch / "sysfs", flags_like("/sys") | MS_RDONLY);
  bind_read_only(hardware_folder(host), root / "sys");
  bind(scratch / "sysfs/devices/virtual/net", root / "sys/devices/virtual/net");
}

}  // namespace vgrid::setup
