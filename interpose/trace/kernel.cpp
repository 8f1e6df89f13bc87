#include "interpose/trace/kernel.h"

#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "interpose/trace/time_formats.h"

namespace vgrid {
namespace {

class RealKernel : public Kernel {
 public:
  long ptrace(int request, pid_t tid, std::uint64_t address, const void* data) override {
    return syscall(SYS_ptrace, request, tid, address, data);
  }

  std::optional<Stop> wait(pid_t tid, int options) override {
    using Kind = Stop::Kind;
    int status = 0;
    const pid_t reported = TEMP_FAILURE_RETRY(waitpid(tid, &status, __WALL | options));
    if (reported == 0) return std::nullopt;
    if (reported < 0) return Stop{Kind::vanished};
    if (!WIFSTOPPED(status)) return Stop{Kind::died, status};
    switch (status >> 16) {
      case PTRACE_EVENT_CLONE:
      case PTRACE_EVENT_FORK:
        return Stop{Kind::forked};
      case PTRACE_EVENT_VFORK:
        return Stop{Kind::vforked};
      case PTRACE_EVENT_EXEC:
        return Stop{Kind::executed};
      case PTRACE_EVENT_STOP:
        return Stop{WSTOPSIG(status) == SIGTRAP ? Kind::interrupted : Kind::group_stop};
      default:
        return Stop{Kind::signal, WSTOPSIG(status)};
    }
  }

  ThreadStatus status(pid_t tid) override { return ThreadStatus::of(tid); }

  void send_signal(pid_t process, pid_t thread, int signal, const siginfo_t* info) override {
    if (info && thread) {
      syscall(SYS_rt_tgsigqueueinfo, process, thread, signal, info);
    } else if (info) {
      syscall(SYS_rt_sigqueueinfo, process, signal, info);
    } else if (thread) {
      tgkill(process, thread, signal);
    } else {
      kill(process, signal);
    }
  }

  Duration cpu_time(pid_t process) override {
    // The id that clock_getcpuclockid gives, without its system call.
    const auto clock = static_cast<clockid_t>(~static_cast<unsigned>(process) << 3 | 2);
    timespec time{};
    clock_gettime(clock, &time);
    return to_duration(time);
  }
};

}  // namespace

Kernel& Kernel::real() {
  static RealKernel kernel;
  return kernel;
}

}  // namespace vgrid
