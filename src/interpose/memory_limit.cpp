#include "interpose/memory_limit.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/machine.h"
#include "interpose/guest_host.h"

namespace vgrid {
namespace {

/// The sum of some "Name: N kB" lines of one of a process's files.
Bytes sum_of(const Process& process, const char* file, std::initializer_list<std::string_view> names) {
  const pid_t tid = process.threads.back()->tracee.tid();
  const std::string text = read_file(fmt::format("/proc/{}/{}", tid, file)).value_or("");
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
  return sum_of(process, "smaps_rollup", {"\nPss_Anon:", "\nPss_Shmem:"});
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
  if (host_.worker.settings.cpu == CpuMode::fixed) return use;
  for (const auto& [pid, process] : host_.processes.all()) use.count += rough_size(*process).count;
  return std::min(use, total());
}

std::shared_ptr<Process> MemoryLimit::victim_after(Process& ran) {
  const std::optional<Bytes>& limit = host_.facts().memory;
  if (!limit || !ran.charged || ran.threads.empty()) return nullptr;
  ran.resident = rough_size(ran);
  std::uint64_t rough = 0;
  for (const auto& [pid, process] : host_.processes.all()) rough += process->resident.count;
  // The kernel's rough figures lag by some pages for each core.
  if (rough < limit->count - limit->count / 8) return nullptr;
  // Writing to a page shared since fork takes memory without changing the rough count, so the clock counts
  // too.
  const Duration cpu = cpu_time_of(ran.pid);
  if (rough <= ran.rough_at_exact_count && cpu < ran.cpu_at_exact_count + 20ms) return nullptr;
  ran.rough_at_exact_count = rough;
  ran.cpu_at_exact_count = cpu;

  std::uint64_t exact = 0;
  std::shared_ptr<Process> largest;
  Bytes largest_size;
  for (const auto& [pid, process] : host_.processes.all()) {
    const Bytes size = process->charged ? exact_size(*process) : Bytes{};
    exact += size.count;
    if (size > largest_size) largest = process;
    largest_size = std::max(largest_size, size);
  }
  if (exact <= limit->count) return nullptr;
  ran.rough_at_exact_count = 0;
  return largest;
}

void MemoryLimit::enforce(Process& ran) {
  const auto victim = victim_after(ran);
  if (!victim) return;
  host_.worker.recorder.killed_for_memory(host_.facts().id, host_.now(), victim->guest_pid, victim->program(),
                                          exact_size(*victim));
  host_.signals.send(victim, 0, SIGKILL);
}

}  // namespace vgrid
