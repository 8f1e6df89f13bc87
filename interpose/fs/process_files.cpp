// The files under /proc/PID, corrected: to the kernel, a guest is always asleep or traced, on one core.
#include <fmt/format.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "core/text.h"
#include "interpose/fs/core_sets.h"
#include "interpose/fs/proc_files.h"
#include "interpose/task/thread.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {
namespace {

struct Subject {
  const ProcFs& proc;
  /// Null for a zombie.
  Thread* thread;
  bool one_thread;

  /// Resident sizes depend on the machine's page cache, so where runs must agree they are the mapped size.
  bool hides_residence() const { return proc.host.worker.settings.must_repeat(); }

  CpuTimes cpu_times() const {
    if (!thread) return {};
    return one_thread ? proc.cpu_usage.of(*thread) : proc.cpu_usage.of(*thread->process);
  }

  std::string_view state() const {
    if (!thread || thread->state == Thread::State::gone) return "Z (zombie)";
    if (thread->state == Thread::State::suspended) return "T (stopped)";
    const bool runs =
        thread->state == Thread::State::computing || (thread->spin && !thread->spin->loop.naps());
    return runs ? "R (running)" : "S (sleeping)";
  }
};

std::string stat_text(const Subject& subject, const std::string& real) {
  // The program's name, in brackets, may hold anything. Fields are numbered as in proc(5).
  const std::size_t name_end = real.rfind(") ") + 2;
  const auto parts = split(trimmed(std::string_view(real).substr(name_end)), ' ');
  std::vector<std::string> fields(parts.begin(), parts.end());
  const auto field = [&](std::size_t number) -> std::string& { return fields.at(number - 3); };
  const Process* process = subject.thread ? subject.thread->process.get() : nullptr;
  field(3) = subject.state().substr(0, 1);
  const CpuTimes own = subject.cpu_times();
  const CpuTimes children = process ? process->children_cpu_time : CpuTimes();
  field(14) = std::to_string(own.user / kClockTick);
  field(15) = std::to_string(own.system / kClockTick);
  field(16) = std::to_string(children.user / kClockTick);
  field(17) = std::to_string(children.system / kClockTick);
  const Priority priority = subject.thread ? subject.thread->priority : Priority();
  field(18) = std::to_string(priority.is_real_time() ? -1 - priority.real_time : 20 + priority.nice);
  field(19) = std::to_string(priority.nice);
  field(39) =
      std::to_string(subject.thread ? subject.thread->shown_core(subject.proc.host.facts().cores) : 0);
  field(40) = std::to_string(priority.real_time);
  field(41) = std::to_string(priority.policy);
  field(22) = std::to_string((process ? process->uptime_at_start : 0s) / kClockTick);
  field(25) = std::to_string(process ? process->limits[RLIMIT_RSS].rlim_cur : RLIM_INFINITY);
  // The stack and instruction pointers, the wait channel and delays.
  for (const std::size_t number : {29, 30, 35, 42, 43, 44}) field(number) = "0";
  if (subject.hides_residence()) {
    for (const std::size_t faults : {10, 11, 12, 13}) field(faults) = "0";
    field(24) = std::to_string(std::stoull(field(23)) / 4096);
  }
  return fmt::format("{}{}\n", real.substr(0, name_end), fmt::join(fields, " "));
}

std::string status_text(const Subject& subject, const std::string& real) {
  std::vector<bool> cores(subject.proc.host.facts().cores, true);
  if (subject.thread) cores = subject.thread->allowed_cores(subject.proc.host.facts().cores);
  std::map<std::string_view, std::string> fields{{"State", std::string(subject.state())},
                                                 {"Cpus_allowed", core_mask(cores)},
                                                 {"Cpus_allowed_list", core_list(cores)},
                                                 {"Mems_allowed_list", "0"},
                                                 {"SigQ", "0/65536"},
                                                 {"voluntary_ctxt_switches", "0"},
                                                 {"nonvoluntary_ctxt_switches", "0"}};
  // Init's table of descriptors began as a copy of the worker's.
  if (subject.thread && subject.thread->guest_tid == 1) fields["FDSize"] = "64";
  if (subject.thread && subject.proc.host.worker.settings.keeps_ids) {
    const Credentials& credentials = subject.thread->credentials;
    const auto text = [](const Ids& ids) {
      return fmt::format("{}\t{}\t{}\t{}", ids.real, ids.effective, ids.saved, ids.file);
    };
    fields["Uid"] = text(credentials.user);
    fields["Gid"] = text(credentials.group);
    fields["Groups"] = fmt::format("{} ", fmt::join(credentials.groups, " "));
  }
  std::string text;
  for (const std::string_view line : split(trimmed(real), '\n')) {
    const std::string_view name = line.substr(0, line.find(':'));
    if (name == "VmSize" && subject.hides_residence()) {
      for (const char* size : {"VmHWM", "VmRSS", "RssAnon"}) fields[size] = line.substr(name.size() + 2);
      for (const char* none : {"RssFile", "RssShmem", "VmLck", "VmPTE", "VmSwap"})
        fields[none] = "       0 kB";
    }
    text += fields.contains(name) ? fmt::format("{}:\t{}\n", name, fields[name]) : fmt::format("{}\n", line);
  }
  return text;
}

std::string limits_text(const ResourceLimits& limits, const std::string& real) {
  // Each line has a name, the soft and the hard limit, and a unit, in columns of fixed widths.
  constexpr std::size_t kNameWidth = 26;
  constexpr std::size_t kLimitWidth = 21;
  const auto column = [&](rlim_t limit) {
    return fmt::format("{:<{}}", limit == RLIM_INFINITY ? "unlimited" : std::to_string(limit), kLimitWidth);
  };
  std::string text = real;
  std::size_t line = 0;
  // After the headings, they are in the order of their numbers.
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    line = text.find('\n', line) + 1;
    if (line == 0 || line == text.size()) break;
    text.replace(line + kNameWidth, 2 * kLimitWidth,
                 column(limits[resource].rlim_cur) + column(limits[resource].rlim_max));
  }
  return text;
}

// The kernel's mount and device numbers, and the name of the results folder, differ from run to run.
std::string mounts_text(const std::string& real) {
  std::map<std::string_view, std::size_t> numbers;
  const auto number = [&](std::string_view text) {
    return numbers.try_emplace(text, numbers.size() + 1).first->second;
  };
  std::string text;
  for (const std::string_view line : split(trimmed(real), '\n')) {
    const auto fields = split(line, ' ');
    const auto kind = split(line.substr(line.find(" - ") + 3), ' ');
    const std::size_t parent = number(fields.at(1));
    const std::size_t own = number(fields.at(0));
    text += fmt::format("{} {} 0:{} / {} {} - {} {} {}\n", own, parent, number(fields.at(2)), fields.at(4),
                        fields.at(5), kind.at(0), kind.at(1), kind.at(2).substr(0, 2));
  }
  return text;
}

// The options name the folders of the machine that an overlay is made of.
std::string short_mounts_text(const std::string& real) {
  std::string text;
  for (const std::string_view line : split(trimmed(real), '\n')) {
    if (const auto fields = split(line, ' '); fields.size() > 3)
      text += fmt::format("{} {} {} {} 0 0\n", fields[0], fields[1], fields[2], fields[3].substr(0, 2));
  }
  return text;
}

std::string maps_text(const ProcFs& proc, const std::string& real) {
  constexpr int kPathColumn = 72;
  std::string text;
  for (const std::string_view line : split(real, '\n')) {
    // The addresses, permissions and offset come first, and the path last.
    const auto fields = split(line, ' ');
    if (fields.size() < 5) continue;
    if (fields[4] == "0") {
      text.append(line).append("\n");
      continue;
    }
    char* rest = nullptr;
    const unsigned long high = std::strtoul(fields[3].data(), &rest, 16);
    const unsigned long low = std::strtoul(rest + 1, nullptr, 16);
    const InodeKey file =
        proc.files.virtual_inode({makedev(high, low), std::strtoull(fields[4].data(), nullptr, 10)});
    const std::string start = fmt::format("{} {} {} {:02x}:{:02x} {}", fields[0], fields[1], fields[2],
                                          major(file.device), minor(file.device), file.number);
    text += fmt::format("{:<{}} {}\n", start, kPathColumn, trimmed({fields[4].end(), line.end()}));
  }
  return text;
}

}  // namespace

std::optional<std::string> virtual_process_text(const ProcFs& proc, const ProcPath& path,
                                                const GuestFile& file) {
  const Subject subject{proc, proc.processes.find_thread(path.id), path.is_of_thread};
  const std::string_view name = std::string_view(path.name).substr(std::size("PID"));
  if (name == "schedstat") return fmt::format("{} 0 0\n", subject.cpu_times().total().count());
  if (name == "limits" && subject.thread)
    return limits_text(subject.thread->process->limits, kernel_text(file));
  if (name == "mountinfo" && subject.thread) return mounts_text(kernel_text(file));
  if (name == "mounts" && subject.thread) return short_mounts_text(kernel_text(file));
  if (name == "maps" && subject.hides_residence()) return maps_text(proc, kernel_text(file));
  // The kernel counts what the machine's cache lacked, and the tries that vgrid makes of each call.
  if (name == "io" && subject.hides_residence()) return numbers_at_zero(proc, file);
  if (name == "oom_score_adj" || name == "oom_adj") {
    // Guests inherit vgrid's own adjustment, which they could not lower. So that value is shown as 0.
    const std::string real = kernel_text(file);
    return real == read_file(fmt::format("/proc/self/{}", name)) ? "0\n" : real;
  }
  if (name != "stat" && name != "status" && (name != "statm" || !subject.hides_residence()))
    return std::nullopt;
  const std::string real = kernel_text(file);
  if (real.empty()) return real;
  if (name != "statm") return name == "stat" ? stat_text(subject, real) : status_text(subject, real);
  const auto sizes = split(trimmed(real), ' ');
  return fmt::format("{0} {0} 0 {1} 0 {2} 0\n", sizes.at(0), sizes.at(3), sizes.at(5));
}

}  // namespace vgrid
