#include "virtualizer/core_pinning.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "core/errors.h"
#include "core/machine.h"
#include "interpose/time_formats.h"

namespace vgrid {
namespace {

// A name in the abstract socket namespace is no file, and is free again however its holder ends.
Fd claim(int core) {
  Fd holder(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
  sockaddr_un address{AF_UNIX};
  const std::size_t size =
      ("vgrid-core-" + std::to_string(core)).copy(&address.sun_path[1], sizeof address.sun_path - 1);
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

PinnedCore::PinnedCore() {
  cpu_set_t cores;
  checked(sched_getaffinity(0, sizeof cores, &cores), "list the machine's cores");
  // The kernel has put this process where there was room.
  const int current = sched_getcpu();
  int chosen = current;
  for (int step = 0; step < CPU_SETSIZE && !claim_; ++step) {
    const int core = (current + step) % CPU_SETSIZE;
    if (CPU_ISSET(core, &cores) && (claim_ = claim(core))) chosen = core;
  }
  CPU_ZERO(&cores);
  CPU_SET(chosen, &cores);
  checked(sched_setaffinity(0, sizeof cores, &cores), "pin vgrid to a core");
  ask_for_short_slices();
}

double measure_flop_rate() {
  constexpr int kRounds = 200'000;
  std::array<double, 12> chains{};
  Duration best = Duration::max();
  for (int trial = 0; trial < 20; ++trial) {
    const Duration start = own_cpu_time();
    for (int round = 0; round < kRounds; ++round) {
#pragma GCC unroll 12
      for (double& value : chains) {
        value = value * 0.5 + 1;
        // Keeps the compiler from packing the chains into vectors, or from dropping them.
        asm volatile("" : "+x"(value));
      }
    }
    best = std::min(best, own_cpu_time() - start);
  }
  return std::round(2.0 * chains.size() * kRounds / to_seconds(best) / 1e7) * 1e7;
}

}  // namespace vgrid
