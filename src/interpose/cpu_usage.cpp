#include "interpose/cpu_usage.h"

#include "interpose/calls/cpu_clocks.h"
#include "interpose/guest_host.h"
#include "interpose/time_formats.h"

namespace vgrid {

void CpuUsage::add_turn(Thread& thread, Duration time, Duration system, Duration measured) {
  thread.system_time += system;
  thread.process->system_time += system;
  if (measured == 0s) return;
  thread.time_split.add_measured(measured, time - system);
  thread.process->time_split.add_measured(measured, time - system);
}

void CpuUsage::sample(Process& process) {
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
}

// The kernel shows a thread's clocks only to its own process, so each thread is given the process's ratio.
CpuTimes CpuUsage::of(Thread& thread) const {
  sample(*thread.process);
  return thread.time_split.divide(host_.scheduler.cpu_time(thread), thread.system_time,
                                  thread.process->kernel_part);
}

CpuTimes CpuUsage::of(Process& process) const {
  sample(process);
  return process.time_split.divide(host_.scheduler.cpu_time(process), process.system_time,
                                   process.kernel_part);
}

CpuTimes CpuUsage::of_host() {
  Duration system = system_time_of_ended_;
  for (const auto& [pid, process] : host_.processes.all()) system += of(*process).system;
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
