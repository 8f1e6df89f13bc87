#include "interpose/task/memory_limit.h"

#include <fmt/format.h>
#include <sys/vfs.h>

#include <algorithm>

#include "core/machine.h"
#include "core/text.h"
#include "interpose/trace/syscall_page.h"

namespace vgrid {
namespace {

std::string proc_file(const Process& process, const char* file) {
  return read_file(fmt::format("/proc/{}/{}", process.threads.back()->tracee.tid(), file)).value_or("");
}

/// The sum of some "Name: N kB" lines of one of a process's files.
Bytes sum_of(const Process& process, const char* file, std::initializer_list<std::string_view> names) {
  const std::string text = proc_file(process, file);
  Bytes sum;
  for (const std::string_view name : names) {
    const std::size_t at = text.find(name);
    if (at != std::string::npos) sum.count += 1024 * std::strtoull(&text[at + name.size()], nullptr, 10);
  }
  return sum;
}

/// Counts a shared page once for each process that has it.
Bytes rough_size(const Process& process) { return sum_of(process, "status", {"\nRssAnon:", "\nRssShmem:"}); }

/// Divides a shared page among them.
Bytes exact_size(const Process& process) {
  return sum_of(process, "smaps_rollup", {"\nPss_Anon:", "\nPss_Shmem:", "\nSwapPss:"});
}

/// The part of that which is in files of /dev/shm.
Bytes mapped_shared_files(const Process& process) {
  const std::string text = proc_file(process, "smaps");
  Bytes sum;
  for (std::size_t at = 0;
       (at = text.find(" /dev/shm/", at)) != text.npos && (at = text.find("\nPss:", at)) != text.npos;)
    sum.count += 1024 * std::strtoull(&text[at + std::size("Pss:")], nullptr, 10);
  return sum;
}

// A write to a page that is shared since fork shows only as a fault, and a huge page only in the resident
// size.
Bytes most_growth_of(Process& process) {
  const std::string text = proc_file(process, "stat");
  // The fields after the program's name, of which the first is the third in proc(5).
  const auto fields = split(std::string_view(text).substr(std::min(text.rfind(") ") + 2, text.size())), ' ');
  const auto field = [&](std::size_t number) -> std::uint64_t {
    return std::strtoull(fields[number - 3].data(), nullptr, 10);
  };
  if (fields.size() < 24) return {};
  const std::uint64_t faults = field(10) + field(12);
  const std::uint64_t pages = field(24);
  return {kPageSize * (faults - std::min(faults, std::exchange(process.faults_seen, faults)) + pages -
                       std::min(pages, std::exchange(process.pages_seen, pages)))};
}

}  // namespace

double uncached_share(Process& process) {
  constexpr Duration kRecountAfter = 10ms;
  if (process.real_cpu_seen >= process.cpu_at_uncached_share + kRecountAfter) {
    process.cpu_at_uncached_share = process.real_cpu_seen;
    const auto cache = static_cast<double>(machine_last_cache().count);
    process.uncached_share = 1 - cache / std::max(cache, static_cast<double>(rough_size(process).count));
  }
  return process.uncached_share;
}

Bytes MemoryLimit::total() const { return host_.facts().memory.value_or(machine_memory()); }

Bytes MemoryLimit::reported_use() const {
  Bytes use;
  if (host_.worker.settings.must_repeat()) return use;
  if (host_.facts().memory) use = shared_files();
  for (const auto& [pid, process] : processes_.all()) use.count += rough_size(*process).count;
  return std::min(use, total());
}

// A host with a limit has a tmpfs of its own at /dev/shm.
Bytes MemoryLimit::shared_files() const {
  struct statfs system {};
  statfs(fmt::format("/proc/{}/root/dev/shm", processes_.find(1)->pid).c_str(), &system);
  return {(system.f_blocks - system.f_bfree) * system.f_bsize};
}

Bytes MemoryLimit::count_exactly() {
  Bytes sum = shared_files_seen_;
  largest_.reset();
  largest_size_ = {};
  for (const auto& [pid, process] : processes_.all()) {
    if (!process->charged) continue;
    const Bytes size = exact_size(*process);
    sum.count +=
        size.count - (shared_files_seen_.count > 0 ? std::min(mapped_shared_files(*process), size).count : 0);
    if (size > largest_size_) largest_ = process;
    largest_size_ = std::max(largest_size_, size);
  }
  return sum;
}

Bytes MemoryLimit::excess_after(Process& ran) {
  const std::optional<Bytes>& limit = host_.facts().memory;
  if (!limit || !ran.charged || ran.threads.empty()) return {};
  const Bytes files = shared_files();
  bound_.count += most_growth_of(ran).count + files.count -
                  std::min(files, std::exchange(shared_files_seen_, files)).count;
  if (bound_ > *limit) bound_ = count_exactly();
  return {bound_.count - std::min(bound_, *limit).count};
}

// The alarm does not count the pages that a call fills, so it is set for half of the pages that are left.
void MemoryLimit::watch(Thread& thread) const {
  constexpr std::uint64_t kFaultsWhileOver = 4096;
  const std::optional<Bytes>& limit = host_.facts().memory;
  if (!limit || !host_.worker.settings.must_repeat() || !thread.process->charged) return;
  thread.memory_alarm.set_to_faults(
      thread.tracee.tid(),
      bound_ > *limit ? kFaultsWhileOver : (limit->count - bound_.count) / kPageSize / 2 + 1);
}

bool MemoryLimit::must_end_turn(Thread& thread) {
  constexpr std::uint64_t kMostExcess = 256 << 20;
  const std::uint64_t excess = excess_after(*thread.process).count;
  if (!host_.worker.settings.must_repeat()) return excess > 0;
  watch(thread);
  if (excess <= kPageSize) return excess > 0;
  // The fault that passed the limit has been missed, and the next moment that is the same in every run is the
  // thread's next call.
  if (excess <= kMostExcess) return false;
  host_.worker.recorder.not_repeatable(
      "a process was killed for memory at a moment that depends on the machine");
  return true;
}

void MemoryLimit::enforce_group(Process& ran) {
  // No core fills fresh pages faster than this.
  constexpr std::uint64_t kMostBytesPerNanosecond = 32;
  MemoryGroup& group = *ran.memory_group;
  group.safe_for -= ran.real_cpu_seen - std::exchange(ran.cpu_seen_by_group, ran.real_cpu_seen);
  if (group.safe_for > 0s) return;
  Bytes sum;
  std::pair<Bytes, std::shared_ptr<Process>> largest;
  for (const auto& [pid, process] : processes_.all()) {
    if (process->memory_group.get() != &group || process->threads.empty()) continue;
    const Bytes size = exact_size(*process);
    sum.count += size.count;
    if (size > largest.first) largest = {size, process};
  }
  group.safe_for = Duration((group.limit.count - std::min(sum, group.limit).count) / kMostBytesPerNanosecond);
  if (sum <= group.limit) return;
  host_.warn(*largest.second, "killed for using more memory than its RLIMIT_RSS allows");
  signals_.send(largest.second, 0, SIGKILL);
}

void MemoryLimit::enforce(Process& ran) {
  if (ran.memory_group) enforce_group(ran);
  const auto victim = excess_after(ran).count > 0 ? largest_.lock() : nullptr;
  if (!victim) return;
  host_.worker.recorder.killed_for_memory(host_.facts().id, host_.now(), victim->guest_pid, victim->program(),
                                          largest_size_);
  signals_.send(victim, 0, SIGKILL);
}

}  // namespace vgrid
