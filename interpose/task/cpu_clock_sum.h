// Makes a process's CPU clock cheap to read, however many threads it has.
//
// The kernel adds up all threads for each reading, unless a timer is set on that clock. Then it keeps a
// running sum. That sum lacks what a thread has had since it last got the core, so the process itself can no
// longer tell the time by it.
#pragma once

#include <sys/types.h>

#include <ctime>
#include <optional>

namespace vgrid {

class CpuClockSum {
 public:
  explicit CpuClockSum(pid_t process);
  CpuClockSum(const CpuClockSum&) = delete;
  ~CpuClockSum() {
    if (timer_) timer_delete(*timer_);
  }

 private:
  std::optional<timer_t> timer_;
};

}  // namespace vgrid
