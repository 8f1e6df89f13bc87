#include "interpose/task/resource_limits.h"

#include <fmt/format.h>

#include <algorithm>

#include "interpose/task/host_context.h"
#include "interpose/task/signals.h"

namespace vgrid {
namespace {

/// In seconds. No run lasts as long, and much more would overflow a Duration.
constexpr rlim_t kEndlessCpuLimit = 9'000'000'000;

void enforce_cpu_limit(HostContext& host, Signals& signals, const std::shared_ptr<Process>& process) {
  rlimit& limit = process->limits[RLIMIT_CPU];
  const bool is_hard = static_cast<rlim_t>(process->cpu_time_now() / 1s) >= limit.rlim_max;
  if (!is_hard) {
    // Linux too repeats SIGXCPU each second by raising the soft limit, as getrlimit shows.
    ++limit.rlim_cur;
    enforce_limit(host, signals, process, RLIMIT_CPU);
  }
  signals.send(process, 0, is_hard ? SIGKILL : SIGXCPU);
  host.scheduler().activity();
  host.scheduler().settle();
}

void watch_cpu_limit(HostContext& host, Signals& signals, const std::shared_ptr<Process>& process) {
  const rlim_t seconds = process->limits[RLIMIT_CPU].rlim_cur;
  if (seconds >= kEndlessCpuLimit) {
    process->timers.by_id.erase(ProcessTimers::kCpuLimit);
    return;
  }
  std::unique_ptr<IntervalTimer>& timer = process->timers.by_id[ProcessTimers::kCpuLimit].timer;
  timer = std::make_unique<IntervalTimer>(
      host.timers, [&owner = *process] { return owner.cpu_time_now(); },
      [&host, &signals, owner = std::weak_ptr(process)] { enforce_cpu_limit(host, signals, owner.lock()); });
  timer->set(std::chrono::seconds(seconds), {});
}

/// Null for the limits that a guest is unlikely to meet before the machine's own.
const char* flag_of_ulimit(int resource) {
  static const std::map<int, const char*> flags{{RLIMIT_AS, "-v"},
                                                {RLIMIT_DATA, "-d"},
                                                {RLIMIT_FSIZE, "-f"},
                                                {RLIMIT_NOFILE, "-n"},
                                                {RLIMIT_STACK, "-s"}};
  return flags.contains(resource) ? flags.at(resource) : nullptr;
}

}  // namespace

ResourceLimits ResourceLimits::initial(bool must_repeat) {
  constexpr rlim_t kRepeatableDescriptors = 16384;
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  ResourceLimits limits;
  limits.limits_.fill({RLIM_INFINITY, RLIM_INFINITY});
  limits[RLIMIT_NOFILE] = {1024, must_repeat ? kRepeatableDescriptors : descriptors.rlim_max};
  limits[RLIMIT_NOFILE].rlim_cur = std::min<rlim_t>(1024, limits[RLIMIT_NOFILE].rlim_max);
  limits[RLIMIT_STACK].rlim_cur = 8 << 20;
  limits[RLIMIT_CORE].rlim_cur = 0;
  limits[RLIMIT_MEMLOCK] = {8 << 20, 8 << 20};
  limits[RLIMIT_NPROC] = limits[RLIMIT_SIGPENDING] = {65536, 65536};
  limits[RLIMIT_MSGQUEUE] = {819200, 819200};
  limits[RLIMIT_NICE] = limits[RLIMIT_RTPRIO] = {};
  return limits;
}

void enforce_limit(HostContext& host, Signals& signals, const std::shared_ptr<Process>& process,
                   int resource) {
  if (resource == RLIMIT_CPU) return watch_cpu_limit(host, signals, process);
  if (resource == RLIMIT_NICE || resource == RLIMIT_RTPRIO || resource == RLIMIT_RTTIME) return;
  const auto kind = static_cast<__rlimit_resource>(resource);
  rlimit real{};
  getrlimit(kind, &real);
  // A limit of exactly 1 also keeps a crash from being piped to the machine's handler.
  const rlim_t wanted = std::max<rlim_t>(process->limits[resource].rlim_cur, resource == RLIMIT_CORE ? 1 : 0);
  if (const char* flag = flag_of_ulimit(resource); flag && wanted > real.rlim_max) {
    host.worker.recorder.not_repeatable(
        fmt::format("vgrid's own `ulimit -H {}` was below a guest's limit", flag));
  }
  real.rlim_cur = std::min(wanted, real.rlim_max);
  prlimit(process->pid, kind, &real, nullptr);
}

}  // namespace vgrid
