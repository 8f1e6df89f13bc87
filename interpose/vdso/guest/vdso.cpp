// Takes the place of the kernel's vDSO. Whatever the shared page does not allow is intercepted as usual.
#include <linux/limits.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>

#include <cerrno>
#include <ctime>

#include "interpose/cpu/fixed_cost.h"
#include "interpose/vdso/layout.h"

extern "C" [[gnu::visibility("hidden")]] const volatile char is_warm;

namespace {

using vgrid::fast::kSyscallPage;
using vgrid::fast::Page;

constexpr long kSecond = 1'000'000'000;
/// About what a reading takes on Linux.
constexpr long kLeastStep = 20;

volatile Page& page() { return *reinterpret_cast<Page*>(kSyscallPage + vgrid::fast::kPageSize); }

template <class First, class Second>
long notified_call(long number, First first, Second second) {
  asm volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11", "memory");
  return number;
}

// The return address must not land in the red zone.
long call_through(std::uint64_t gateway, long number, long first, const void* second, long third, long fourth,
                  long sixth) {
  register long r10 asm("r10") = fourth;
  register long r8 asm("r8") = 0;
  register long r9 asm("r9") = sixth;
  asm volatile("lea -128(%%rsp), %%rsp; call *%[gateway]; lea 128(%%rsp), %%rsp"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9), [gateway] "r"(gateway)
               : "rcx", "r11", "memory");
  return number;
}

long call_unseen(long number, long first, const void* second, long third = 0, long fourth = 0,
                 long sixth = 0) {
  return call_through(kSyscallPage, number, first, second, third, fourth, sixth);
}

/// Zero if the call is refused.
long read_cpu_clock() {
  timespec cpu{};
  call_unseen(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &cpu);
  return cpu.tv_sec * kSecond + cpu.tv_nsec;
}

/// The virtual time of the next reading, or zero.
long measured_time() {
  const volatile Page& shared = page();
  const long cpu = read_cpu_clock();
  if (cpu == 0) return 0;
  const long used = cpu - shared.cpu_at_start - (shared.readings + 1) * shared.reading_cost;
  const long time = shared.start + static_cast<long>(static_cast<__int128>(used) * shared.slowness >> 32);
  const long least = shared.latest + (kLeastStep * shared.slowness >> 32);
  return time < least ? least : time;
}

/// The clock's reading in nanoseconds, or zero if the worker must be asked.
[[gnu::noinline]] long read_clock(clockid_t clock) {
  if (!is_warm || page().deadline == 0) return 0;
  volatile Page& shared = page();
  const auto generation = shared.generation;
  const bool is_date = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
  const bool is_uptime = clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
                         clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME;
  if ((!is_date && !is_uptime) || shared.readings >= shared.most_readings) return 0;
  if (shared.is_fixed && shared.cpu_at_write != 0) return 0;
  const long step = vgrid::fixed_nanoseconds(shared.fixed_key + shared.readings);
  const long time = shared.is_fixed ? shared.latest + step : measured_time();
  if (time == 0) return 0;
  const long reading = time + (is_date ? shared.date : shared.uptime);
  // The turn may end between any two instructions. A time that is stored after that is in the past, and
  // harmless.
  if (time >= shared.deadline || shared.generation != generation) return 0;
  shared.readings = shared.readings + 1;
  shared.latest = time;
  shared.system_time = shared.system_time + step / 2;
  return reading;
}

long write_socket(unsigned fd, const void* buffer, size_t size, long flags, long number) {
  // A Unix socket takes this much whole or not at all.
  constexpr size_t kLargestWrite = 16384;
  volatile Page& shared = page();
  if (shared.cpu_at_write != 0 || size > kLargestWrite || (flags & ~(MSG_DONTWAIT | MSG_NOSIGNAL)))
    return -EAGAIN;
  const long cpu = shared.is_fixed ? 1 : read_cpu_clock();
  if (cpu == 0) return -EAGAIN;
  // The write is noted in the shared page before it is made. If the turn ends in between, the write is the
  // first thing that the next one does.
  shared.socket = fd;
  shared.written = size;
  shared.call = number;
  const long used = cpu - shared.cpu_at_start - shared.readings * shared.reading_cost;
  // Each reading moves the clock on by a least step, and the write must not come before one.
  const long least = (shared.readings + 1) * kLeastStep;
  shared.cpu_at_write = (used > 0 ? used : 0) + least;
  const long result = call_through(shared.shows_writes ? vgrid::fast::kShownCall : kSyscallPage, SYS_sendto,
                                   fd, buffer, static_cast<long>(size), MSG_DONTWAIT | MSG_NOSIGNAL, 0);
  if (result >= 0) return result;
  shared.cpu_at_write = 0;
  return -EAGAIN;
}

}  // namespace

extern "C" {

int __vdso_clock_gettime(clockid_t clock, timespec* time) {
  const long reading = read_clock(clock);
  if (reading <= 0) return static_cast<int>(notified_call(SYS_clock_gettime, clock, time));
  *time = {reading / kSecond, reading % kSecond};
  return 0;
}

int __vdso_gettimeofday(timeval* time, void* zone) {
  const long reading = time && !zone ? read_clock(CLOCK_REALTIME) : 0;
  if (reading <= 0) return static_cast<int>(notified_call(SYS_gettimeofday, time, zone));
  *time = {reading / kSecond, reading % kSecond / 1000};
  return 0;
}

time_t __vdso_time(time_t* time) {
  const long reading = read_clock(CLOCK_REALTIME);
  if (reading <= 0) return notified_call(SYS_time, time, 0);
  if (time) *time = reading / kSecond;
  return reading / kSecond;
}

/// Zero if the worker must be asked.
[[gnu::visibility("hidden")]] long try_counter() {
  const long reading = read_clock(CLOCK_MONOTONIC);
  return reading <= 0 ? 0 : page().cycles + (reading - page().uptime) * page().cycles_per_nanosecond;
}

/// For read, pread64, write and sendto. Returns -EAGAIN for what it leaves to the worker.
[[gnu::visibility("hidden")]] long try_transfer(unsigned fd, void* buffer, size_t size, long fourth,
                                                long fifth, long number) {
  if (fd >= 64) return -EAGAIN;
  const bool writes = number == SYS_write;
  const volatile vgrid::fast::Grants& grants = page().grants;
  const bool is_socket = grants.socket_writes >> fd & 1;
  if (number == SYS_sendto)
    return is_socket && !fifth ? write_socket(fd, buffer, size, fourth, number) : -EAGAIN;
  if (writes && is_socket) return write_socket(fd, buffer, size, 0, number);
  if ((writes ? grants.plain_writes : grants.plain_reads) >> fd & 1)
    return call_unseen(number, fd, buffer, static_cast<long>(size), fourth);
  // A longer write could be cut short.
  if (((writes ? grants.pipe_writes : grants.pipe_reads) >> fd & 1) == 0 || number == SYS_pread64 ||
      (writes && size > PIPE_BUF))
    return -EAGAIN;
  const iovec part{buffer, size};
  const long result = call_unseen(writes ? SYS_pwritev2 : SYS_preadv2, fd, &part, 1, -1, RWF_NOWAIT);
  // EPIPE has raised SIGPIPE already, so the call must not be repeated. Other errors are left to the worker,
  // as Linux before 6.4 refuses RWF_NOWAIT on a pipe.
  return result >= 0 || result == -EPIPE ? result : -EAGAIN;
}
}
