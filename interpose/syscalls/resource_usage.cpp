#include "interpose/syscalls/resource_usage.h"

#include "interpose/task/host_context.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {
void correct_usage(const Call& call, GuestPtr<rusage> usage, const CpuTimes& times) {
  if (!usage) return;
  rusage corrected{to_timeval(times.user), to_timeval(times.system)};
  if (!call.host().worker.settings.must_repeat()) {
    const rusage real = call.memory().read(usage);
    corrected.ru_maxrss = real.ru_maxrss;
    corrected.ru_minflt = real.ru_minflt;
  }
  call.memory().write(usage, corrected);
}

}  // namespace vgrid
