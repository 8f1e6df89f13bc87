#include "interpose/task/cpu_usage.h"

#include <cmath>

#include "interpose/trace/time_formats.h"

namespace vgrid {
namespace {

template <class Counted>
IntervalTimer::Clock clock_of(const CpuUsage& cpu_usage, const std::shared_ptr<Counted>& counted,
                              bool only_user) {
  if (!counted) throw CallError{EINVAL};
  return [&cpu_usage, only_user, weak = std::weak_ptr(counted), last = Duration()]() mutable {
    if (const auto alive = weak.lock()) last = only_user ? cpu_usage.of(*alive).user : alive->cpu_time_now();
    return last;
  };
}

}  // namespace

void CpuUsage::add_turn(Thread& thread, Duration time, Duration system, Duration measured) {
  thread.system_time += system;
  thread.process->system_time += system;
  if (measured == 0s) return;
  thread.time_split.add_measured(measured, time - system);
  thread.process->time_split.add_measured(measured, time - system);
}

void CpuUsage::sample(HostContext& host, Process& process) {
  if (!process.time_split.has_measured()) return;
  const auto read = [&](CpuClockKind kind, Duration& value) {
    timespec time{};
    if (clock_gettime(process_cpu_clock(process.pid, kind), &time) != 0) return false;
    value = to_duration(time);
    return true;
  };
  KernelClocks clocks{};
  if (read(CpuClockKind::exact, clocks.exact) && read(CpuClockKind::user_and_system, clocks.sampled) &&
      read(CpuClockKind::user, clocks.sampled_user))
    process.kernel_part = process.time_split.kernel_part(clocks);
  constexpr double kSteps = 4096;
  if (host.log)
    process.kernel_part =
        static_cast<double>(host.log->exchange(std::lround(process.kernel_part * kSteps))) / kSteps;
}

// The kernel shows a thread's clocks only to its own process, so each thread is given the process's ratio.
CpuTimes CpuUsage::of(Thread& thread) const {
  sample(host_, *thread.process);
  return thread.time_split.divide(thread.cpu_time_now(), thread.system_time, thread.process->kernel_part);
}

CpuTimes CpuUsage::of(Process& process) const {
  sample(host_, process);
  return process.time_split.divide(process.cpu_time_now(), process.system_time, process.kernel_part);
}

IntervalTimer::Clock CpuUsage::clock(Thread& reader, clockid_t clock) const {
  // A negative id holds the complement of a pid, a bit for "thread", and two bits for what is counted.
  const pid_t id = clock < 0 ? ~(clock >> 3) : 0;
  if (clock < 0 && (clock & 3) == 3) throw CallError{EINVAL};
  const bool only_user = clock < 0 && static_cast<CpuClockKind>(clock & 3) == CpuClockKind::user;
  if (clock < 0 ? (clock & 4) == 0 : clock == CLOCK_PROCESS_CPUTIME_ID) {
    return clock_of(*this, id == 0 ? reader.process : processes_.find(id), only_user);
  }
  Thread* thread = id == 0 ? &reader : processes_.find_thread(id);
  if (!thread || thread->process != reader.process) throw CallError{EINVAL};
  return clock_of(*this, thread->shared_from_this(), only_user);
}

CpuTimes CpuUsage::of_host() {
  Duration system = system_time_of_ended_;
  for (const auto& [pid, process] : processes_.all()) system += of(*process).system;
  return split_.divide(host_.model.usage().busy, system);
}

CpuTimes CpuUsage::ended(Process& process) {
  const CpuTimes times =
      process.time_split.divide(process.cpu_time, process.system_time, process.kernel_part);
  system_time_of_ended_ += times.system;
  return times;
}

void CpuUsage::reboot() {
  system_time_of_ended_ = {};
  split_ = {};
}

}  // namespace vgrid
