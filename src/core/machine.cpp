#include "core/machine.h"

#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <ctime>

namespace vgrid {

std::string machine_name() {
  utsname system{};
  uname(&system);
  return system.nodename;
}

Bytes machine_memory() {
  struct sysinfo about {};
  sysinfo(&about);
  return {about.totalram * about.mem_unit};
}

Duration own_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

}  // namespace vgrid
