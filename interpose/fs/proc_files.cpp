#include "interpose/fs/proc_files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <regex>

#include "core/text.h"
#include "interpose/fs/net_files.h"
#include "interpose/fs/proc_constants.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {
namespace {

Duration idle_time(const ProcFs& proc) {
  return proc.host.clocks.uptime(proc.host.now()) * proc.host.facts().cores - proc.host.model.usage().busy;
}

std::string uptime(const ProcFs& proc, const GuestFile&) {
  const auto text = [](Duration span) { return fmt::format("{}.{:02}", span / 1s, span % 1s / kClockTick); };
  return text(proc.host.clocks.uptime(proc.host.now())) + " " + text(idle_time(proc)) + "\n";
}

std::string load_average(const ProcFs& proc, const GuestFile&) {
  return fmt::format("{:.2f} {}/{} {}\n", fmt::join(proc.host.model.usage().load_averages, " "),
                     proc.host.model.running() + 1, proc.processes.thread_count(),
                     proc.processes.last_guest_id());
}

std::string statistics(const ProcFs& proc, const GuestFile&) {
  const int cores = proc.host.facts().cores;
  const CpuTimes busy = proc.cpu_usage.of_host();
  const auto user = busy.user / kClockTick;
  const auto system = busy.system / kClockTick;
  const auto idle = idle_time(proc) / kClockTick;
  std::string text = fmt::format("cpu  {} 0 {} {} 0 0 0 0 0 0\n", user, system, idle);
  for (int core = 0; core < cores; ++core) {
    text += fmt::format("cpu{} {} 0 {} {} 0 0 0 0 0 0\n", core, user / cores, system / cores, idle / cores);
  }
  return text + fmt::format(
                    "intr 0\nctxt 0\nbtime {}\nprocesses {}\nprocs_running {}\nprocs_blocked 0\nsoftirq 0 0 "
                    "0 0 0 0 0 0 0 0 0\n",
                    (proc.host.date() - proc.host.clocks.uptime(proc.host.now())) / 1s,
                    proc.processes.last_guest_id(), proc.host.model.running() + 1);
}

std::string memory_information(const ProcFs& proc, const GuestFile& file) {
  const std::uint64_t total = proc.memory.total().count / 1024;
  const std::uint64_t used = proc.memory.reported_use().count / 1024;
  const std::map<std::string_view, std::uint64_t> figures{
      {"MemTotal", total}, {"MemFree", total - used}, {"MemAvailable", total - used}, {"Active", used},
      {"AnonPages", used}, {"CommitLimit", total},    {"Committed_AS", used},         {"Hugepagesize", 2048}};
  const std::string real = kernel_text(file);
  std::string text;
  for (const std::string_view line : split(trimmed(real), '\n')) {
    const std::string_view name = line.substr(0, line.find(':'));
    text += fmt::format("{:<16}{:>8}{}\n", std::string(name) + ":",
                        figures.contains(name) ? figures.at(name) : 0, line.ends_with("kB") ? " kB" : "");
  }
  return text;
}

// Each virtual core is described like the machine's first, as programs choose their code by the flags.
std::string cpu_information(const ProcFs& proc, const GuestFile& file) {
  const std::string real = kernel_text(file);
  const std::string cores = std::to_string(proc.host.facts().cores);
  const auto gigahertz = static_cast<double>(Clocks::kCyclesPerNanosecond);
  std::map<std::string_view, std::string> fields{
      {"model name", fmt::format("vgrid virtual CPU @ {:.2f}GHz", gigahertz)},
      {"cpu MHz", fmt::format("{:.3f}", gigahertz * 1000)},
      {"bogomips", fmt::format("{:.2f}", gigahertz * 2000)},
      {"physical id", "0"},
      {"siblings", cores},
      {"cpu cores", cores}};
  std::string text;
  for (int core = 0; core < proc.host.facts().cores; ++core) {
    for (const char* name : {"processor", "core id", "apicid", "initial apicid"})
      fields[name] = std::to_string(core);
    for (const std::string_view line : split(std::string_view(real).substr(0, real.find("\n\n")), '\n')) {
      const std::string_view label = line.substr(0, line.find(':'));
      const auto field = fields.find(trimmed(label));
      text +=
          field == fields.end() ? fmt::format("{}\n", line) : fmt::format("{}: {}\n", label, field->second);
    }
    text += "\n";
  }
  return text;
}

std::string uuid_from(RandomStream& random) {
  const std::uint64_t high = random.next();
  const std::uint64_t low = random.next();
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:012x}\n", high >> 32, high >> 16 & 0xffff, high & 0xfff,
                     0x8000 | low >> 50, low & 0xffffffffffff);
}

std::string fresh_uuid(const ProcFs& proc, const GuestFile&) { return uuid_from(proc.host.random); }

std::string boot_id(const ProcFs& proc, const GuestFile&) {
  RandomStream random(proc.host.worker.settings.seed + proc.host.clocks.booted().time_since_epoch().count(),
                      "boot of " + proc.host.facts().name);
  return uuid_from(random);
}

/// The machine's counters, all at zero.
std::string counters(const ProcFs&, const GuestFile& file) {
  const std::string real = kernel_text(file);
  std::string text;
  for (const std::string_view line : split(trimmed(real), '\n'))
    text += fmt::format("{} 0\n", line.substr(0, line.find(' ')));
  return text;
}

/// A table of the machine's things, of which a host has none.
std::string headings(const ProcFs&, const GuestFile& file) {
  const std::string real = kernel_text(file);
  return real.substr(0, real.find('\n') + 1);
}

std::string for_each_core(const ProcFs& proc, std::string_view format) {
  std::string text;
  for (int core = 0; core < proc.host.facts().cores; ++core) text += fmt::format(fmt::runtime(format), core);
  return text;
}

std::string interrupts(const ProcFs& proc, const GuestFile&) {
  return std::string(11, ' ') + for_each_core(proc, "CPU{:<8}") + "\n";
}

std::string soft_interrupts(const ProcFs& proc, const GuestFile& file) {
  std::string text = std::string(9, ' ') + interrupts(proc, file);
  for (const char* kind :
       {"HI", "TIMER", "NET_TX", "NET_RX", "BLOCK", "IRQ_POLL", "TASKLET", "SCHED", "HRTIMER", "RCU"})
    text += fmt::format("{:>12}:{}\n", kind, for_each_core(proc, "          0"));
  return text;
}

std::string scheduler_statistics(const ProcFs& proc, const GuestFile&) {
  return "version 15\ntimestamp 0\n" + for_each_core(proc, "cpu{} 0 0 0 0 0 0 0 0 0\n");
}

std::string softnet_statistics(const ProcFs& proc, const GuestFile&) {
  return for_each_core(
      proc, fmt::format("{} {{:08x}}\n", fmt::join(std::vector<std::string>(12, "00000000"), " ")));
}

// The third column counts the machine's control groups.
std::string control_groups(const ProcFs& proc, const GuestFile& file) {
  const std::string real = kernel_text(file);
  std::string text = headings(proc, file);
  for (const std::string_view line : split(real, '\n')) {
    if (const auto fields = split(line, '\t'); fields.size() == 4 && !line.starts_with('#'))
      text += fmt::format("{}\t{}\t1\t{}\n", fields[0], fields[1], fields[3]);
  }
  return text;
}

std::string ipc_objects(const ProcFs& proc, const GuestFile& file) {
  return proc.files.ipc_times.corrected_table(kernel_text(file));
}

std::optional<std::string> fixed_text(std::string_view name) {
  constexpr const char* kNoPressure =
      "some avg10=0.00 avg60=0.00 avg300=0.00 total=0\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=0\n";
  static const std::map<std::string_view, const char*> texts{
      {"diskstats", ""},
      {"driver/rtc", ""},
      {"mdstat", "Personalities : \nunused devices: <none>\n"},
      {"modules", ""},
      {"pressure/cpu", kNoPressure},
      {"pressure/io", kNoPressure},
      {"pressure/irq", "full avg10=0.00 avg60=0.00 avg300=0.00 total=0\n"},
      {"pressure/memory", kNoPressure},
      {"sys/fs/file-nr", "0\t0\t9223372036854775807\n"},
      {"sys/kernel/random/entropy_avail", "256\n"},
      {"sys/net/ipv4/tcp_allowed_congestion_control", "reno cubic bbr\n"},
      {"sys/net/ipv4/tcp_available_congestion_control", "reno cubic bbr\n"},
      {"timer_list", ""},
      // These belong to the login from which vgrid was started.
      {"PID/loginuid", "4294967295"},
      {"PID/sessionid", "4294967295"},
      {"PID/wchan", "0"}};
  const auto found = texts.find(name);
  return found == texts.end() ? std::nullopt : std::optional<std::string>(found->second);
}

}  // namespace

std::string kernel_text(const GuestFile& file) {
  std::string text;
  std::array<char, 8192> block;
  for (ssize_t size = 0; (size = pread(file.fd(), block.data(), block.size(), std::ssize(text))) > 0;) {
    text.append(block.data(), size);
  }
  return text;
}

std::optional<std::string> virtual_proc_text(const ProcFs& proc, const GuestFile& file) {
  static const std::map<std::string, std::string (*)(const ProcFs&, const GuestFile&)> writers{
      {"cgroups", control_groups},
      {"cpuinfo", cpu_information},
      {"interrupts", interrupts},
      {"loadavg", load_average},
      {"meminfo", memory_information},
      {"net/softnet_stat", softnet_statistics},
      {"net/stat/nf_conntrack", headings},
      {"partitions", headings},
      {"schedstat", scheduler_statistics},
      {"softirqs", soft_interrupts},
      {"stat", statistics},
      {"swaps", headings},
      {"sys/fs/aio-nr", numbers_at_zero},
      {"sys/fs/dentry-state", numbers_at_zero},
      {"sys/fs/inode-nr", numbers_at_zero},
      {"sys/fs/inode-state", numbers_at_zero},
      {"sys/kernel/pty/nr", numbers_at_zero},
      {"sys/kernel/random/boot_id", boot_id},
      {"sys/kernel/random/uuid", fresh_uuid},
      {"sysvipc/msg", ipc_objects},
      {"sysvipc/sem", ipc_objects},
      {"sysvipc/shm", ipc_objects},
      {"uptime", uptime},
      {"vmstat", counters}};
  const ProcPath path = ProcPath::of(file.link());
  if (const auto writer = writers.find(path.name); writer != writers.end()) return writer->second(proc, file);
  if (auto text = fixed_text(path.name)) return text;
  if (auto text = proc_net_text(proc.sockets, path.name, file)) return text;
  if (auto text = path.id == 0 ? std::nullopt : virtual_process_text(proc, path, file)) return text;
  if (proc.host.worker.settings.must_repeat() && !is_constant(path, file.status().st_mode))
    proc.host.worker.recorder.not_repeatable(
        fmt::format("a guest read /proc/{}, which shows the machine", path.name));
  return std::nullopt;
}

std::string numbers_at_zero(const ProcFs&, const GuestFile& file) {
  static const std::regex number(R"(\b\d+\b)");
  return std::regex_replace(kernel_text(file), number, "0");
}

}  // namespace vgrid
