#include "interpose/resource_limits.h"

#include <algorithm>

#include "interpose/guest_host.h"

namespace vgrid {
namespace {

/// In seconds. No run lasts as long, and much more would overflow a Duration.
constexpr rlim_t kEndlessCpuLimit = 9'000'000'000;

void enforce_cpu_limit(GuestHost& host, const std::shared_ptr<Process>& process) {
  rlimit& limit = process->limits.cpu;
  const bool is_hard = static_cast<rlim_t>(host.scheduler.cpu_time(*process) / 1s) >= limit.rlim_max;
  if (!is_hard) {
    // This is how Linux repeats the signal each second, and getrlimit shows it.
    ++limit.rlim_cur;
    watch_cpu_limit(host, process);
  }
  host.signals.send(process, 0, is_hard ? SIGKILL : SIGXCPU);
  host.scheduler.activity();
  host.scheduler.settle();
}

}  // namespace

void watch_cpu_limit(GuestHost& host, const std::shared_ptr<Process>& process) {
  const rlim_t seconds = process->limits.cpu.rlim_cur;
  if (seconds >= kEndlessCpuLimit) {
    process->timers.by_id.erase(ProcessTimers::kCpuLimit);
    return;
  }
  std::unique_ptr<IntervalTimer>& timer = process->timers.by_id[ProcessTimers::kCpuLimit].timer;
  timer = std::make_unique<IntervalTimer>(
      host.worker.events, host.facts().owner,
      [&host, &owner = *process] { return host.scheduler.cpu_time(owner); },
      [&host, owner = std::weak_ptr(process)] { enforce_cpu_limit(host, owner.lock()); });
  timer->set(std::chrono::seconds(seconds), {});
}

}  // namespace vgrid
