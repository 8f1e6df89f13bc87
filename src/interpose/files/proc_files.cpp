#include "interpose/files/proc_files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "core/text.h"
#include "interpose/guest_host.h"
#include "interpose/time_formats.h"

namespace vgrid {
namespace {

Duration idle_time(GuestHost& host) {
  return host.clocks.uptime(host.now()) * host.facts().cores - host.model.usage().busy;
}

std::string uptime(GuestHost& host, const GuestFile&) {
  const auto text = [](Duration span) { return fmt::format("{}.{:02}", span / 1s, span % 1s / kClockTick); };
  return text(host.clocks.uptime(host.now())) + " " + text(idle_time(host)) + "\n";
}

std::string load_average(GuestHost& host, const GuestFile&) {
  return fmt::format("{:.2f} {}/{} {}\n", fmt::join(host.model.usage().load_averages, " "),
                     host.model.running() + 1, host.processes.thread_count(), host.processes.last_guest_id());
}

std::string statistics(GuestHost& host, const GuestFile&) {
  const int cores = host.facts().cores;
  const CpuTimes busy = host.cpu_usage.of_host();
  const auto user = busy.user / kClockTick;
  const auto system = busy.system / kClockTick;
  const auto idle = idle_time(host) / kClockTick;
  std::string text = fmt::format("cpu  {} 0 {} {} 0 0 0 0 0 0\n", user, system, idle);
  for (int core = 0; core < cores; ++core) {
    text += fmt::format("cpu{} {} 0 {} {} 0 0 0 0 0 0\n", core, user / cores, system / cores, idle / cores);
  }
  return text +
         fmt::format("intr 0\nctxt 0\nbtime {}\nprocesses {}\nprocs_running {}\nprocs_blocked 0\nsoftirq 0\n",
                     host.clocks.date(host.clocks.booted()) / 1s, host.processes.last_guest_id(),
                     host.model.running() + 1);
}

std::string memory_information(GuestHost& host, const GuestFile& file) {
  const std::uint64_t total = host.memory.total().count / 1024;
  const std::uint64_t used = host.memory.reported_use().count / 1024;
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
std::string cpu_information(GuestHost& host, const GuestFile& file) {
  const std::string real = kernel_text(file);
  const std::string cores = std::to_string(host.facts().cores);
  const auto gigahertz = static_cast<double>(Clocks::kCyclesPerNanosecond);
  std::map<std::string_view, std::string> fields{
      {"model name", fmt::format("vgrid virtual CPU @ {:.2f}GHz", gigahertz)},
      {"cpu MHz", fmt::format("{:.3f}", gigahertz * 1000)},
      {"bogomips", fmt::format("{:.2f}", gigahertz * 2000)},
      {"physical id", "0"},
      {"siblings", cores},
      {"cpu cores", cores}};
  std::string text;
  for (int core = 0; core < host.facts().cores; ++core) {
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

std::string fresh_uuid(GuestHost& host, const GuestFile&) { return uuid_from(host.random); }

std::string boot_id(GuestHost& host, const GuestFile&) {
  RandomStream random(host.worker.settings.seed + host.clocks.booted().time_since_epoch().count(),
                      "boot of " + host.facts().name);
  return uuid_from(random);
}

/// The machine's counters, all at zero.
std::string counters(GuestHost&, const GuestFile& file) {
  const std::string real = kernel_text(file);
  std::string text;
  for (const std::string_view line : split(trimmed(real), '\n'))
    text += fmt::format("{} 0\n", line.substr(0, line.find(' ')));
  return text;
}

std::string nothing(GuestHost&, const GuestFile&) { return ""; }

}  // namespace

std::string kernel_text(const GuestFile& file) {
  std::string text;
  std::array<char, 8192> block;
  for (ssize_t size = 0; (size = pread(file.fd(), block.data(), block.size(), std::ssize(text))) > 0;) {
    text.append(block.data(), size);
  }
  return text;
}

std::optional<std::string> virtual_proc_text(GuestHost& host, const GuestFile& file) {
  static const std::map<std::string, std::string (*)(GuestHost&, const GuestFile&)> writers{
      {"/proc/uptime", uptime},
      {"/proc/loadavg", load_average},
      {"/proc/stat", statistics},
      {"/proc/meminfo", memory_information},
      {"/proc/cpuinfo", cpu_information},
      {"/proc/sys/kernel/random/uuid", fresh_uuid},
      {"/proc/sys/kernel/random/boot_id", boot_id},
      {"/proc/vmstat", counters},
      {"/proc/diskstats", nothing},
      {"/proc/interrupts", nothing},
      {"/proc/softirqs", nothing},
      {"/proc/schedstat", nothing},
      {"/proc/timer_list", nothing},
      {"/proc/driver/rtc", nothing}};
  const std::string path = file.link();
  if (const auto writer = writers.find(path); writer != writers.end()) return writer->second(host, file);

  // "", "proc", PID, and then NAME or "task", TID, NAME.
  const std::vector<std::string_view> parts = split(path, '/');
  const bool one_thread = parts.size() == 6 && parts[3] == "task";
  if (parts.size() != 4 && !one_thread) return std::nullopt;
  const std::string_view number = parts[parts.size() - 2];
  pid_t id = 0;
  std::from_chars(number.begin(), number.end(), id);
  return id == 0 ? std::nullopt : virtual_process_text(host, id, one_thread, parts.back(), file);
}

}  // namespace vgrid
