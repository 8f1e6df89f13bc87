#include "virtualizer/host/core_pinning.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "core/errors.h"
#include "core/machine.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {
namespace {

std::string claim_name(int core) { return "vgrid-core-" + std::to_string(core); }

// A name in the abstract socket namespace is no file, and is free again however its holder ends.
Fd claim(int core) {
  Fd holder(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
  sockaddr_un address{AF_UNIX};
  const std::size_t size = claim_name(core).copy(&address.sun_path[1], sizeof address.sun_path - 1);
  const bool bound = bind(holder.get(), reinterpret_cast<sockaddr*>(&address),
                          offsetof(sockaddr_un, sun_path) + 1 + size) == 0;
  return bound ? std::move(holder) : Fd();
}

// Since Linux 6.12, a task that asks for short slices takes the core as soon as it wakes. The worker must,
// to end a guest's slice on time. Older kernels ignore the request.
void ask_for_short_slices() {
  struct {
    std::uint32_t size = 48;
    std::uint32_t policy = SCHED_OTHER;
    std::uint64_t flags = 1;  // SCHED_FLAG_RESET_ON_FORK
    std::int32_t nice = ::nice(0);
    std::uint32_t priority = 0;
    std::uint64_t runtime = Duration(100us).count();
    std::uint64_t deadline = 0;
    std::uint64_t period = 0;
  } attributes;
  syscall(SYS_sched_setattr, 0, &attributes, 0);
}

}  // namespace

// The kernel has put this process where there was room.
PinnedCore::PinnedCore() : core_(sched_getcpu()) {
  checked(sched_getaffinity(0, sizeof allowed_, &allowed_), "list the machine's cores");
  for (int step = 0; step < CPU_SETSIZE && !claim_; ++step) {
    const int core = (core_ + step) % CPU_SETSIZE;
    if (CPU_ISSET(core, &allowed_) && (claim_ = claim(core))) core_ = core;
  }
  pin(0);
  ask_for_short_slices();
}

void PinnedCore::pin(pid_t process) const {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core_, &cores);
  checked(sched_setaffinity(process, sizeof cores, &cores), "pin a process to a core");
}

// This reads which cores are claimed. To find that out by claiming them would keep a run that starts just
// then from getting one.
void PinnedCore::lend_spare_cores(pid_t process) const {
  const std::string sockets = read_file("/proc/net/unix").value_or("");
  cpu_set_t cores = allowed_;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (core != core_ && CPU_ISSET(core, &cores) &&
        sockets.find("@" + claim_name(core) + "\n") != std::string::npos)
      CPU_CLR(core, &cores);
  }
  sched_setaffinity(process, sizeof cores, &cores);
}

double measure_flop_rate(int rounds) {
  std::array<double, 12> chains{};
  Duration best = Duration::max();
  for (int trial = 0; trial < 20; ++trial) {
    const Duration start = own_cpu_time();
    for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
      for (double& value : chains) {
        value = value * 0.5 + 1;
        // Keeps the compiler from packing the chains into vectors, or from dropping them.
        asm volatile("" : "+x"(value));
      }
    }
    best = std::min(best, own_cpu_time() - start);
  }
  // On some machines, the CPU clock moves only at each tick.
  if (best == 0s) return measure_flop_rate(8 * rounds);
  return std::round(2.0 * chains.size() * rounds / to_seconds(best) / 1e7) * 1e7;
}

}  // namespace vgrid
