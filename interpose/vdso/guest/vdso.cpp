// Takes the place of the kernel's vDSO. Whatever the shared page does not allow is intercepted as usual.
#include <sys/time.h>

#include "interpose/cpu/fixed_cost.h"
#include "interpose/vdso/guest/unseen_calls.h"

extern "C" [[gnu::visibility("hidden")]] const volatile char is_warm;

namespace vgrid::fast {
namespace {

/// The virtual time of the next reading, or zero.
long measured_time(const volatile Page& shared) {
  const long used = used_cpu_time((shared.readings + 1) * shared.reading_cost);
  if (used < 0) return 0;
  const long time = shared.start + static_cast<long>(static_cast<__int128>(used) * shared.slowness >> 32);
  const long least = shared.latest + (kLeastStep * shared.slowness >> 32);
  return time < least ? least : time;
}

/// Under `cpu: fixed`, one reading may follow each call in the ring, and is logged there too.
long time_after_socket_call(Page& shared, clockid_t clock) {
  SocketRing& ring = shared.ring;
  const long used = ring.charged + kMeanFixedNanoseconds;
  if (shared.latest + used >= ring.clock_deadline || ring.entry_count >= SocketRing::kMostCalls ||
      ring.entries[ring.entry_count - 1].use == SocketRing::Use::clock)
    return 0;
  ring.entries[ring.entry_count++] = {.call = {{static_cast<std::uint64_t>(clock)}, SYS_clock_gettime},
                                      .time = used,
                                      .use = SocketRing::Use::clock};
  ring.charged = used;
  return shared.latest + used;
}

/// The clock's reading in nanoseconds, or zero if the worker must be asked.
[[gnu::noinline]] long read_clock(clockid_t clock) {
  volatile Page& shared = page();
  if (!is_warm || (shared.deadline | shared.ring.entry_count) == 0) return 0;
  const auto generation = shared.generation;
  const bool is_date = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
  const bool is_uptime = clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW ||
                         clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME;
  if (!is_date && !is_uptime) return 0;
  const long origin = is_date ? shared.date : shared.uptime;
  if (shared.is_fixed && shared.ring.entry_count > 0) {
    const long time = time_after_socket_call(page(), clock);
    return time == 0 ? 0 : origin + time;
  }
  if (shared.deadline == 0 || shared.readings >= shared.most_readings) return 0;
  const long time = shared.is_fixed ? shared.latest + fixed_nanoseconds(shared.fixed_key + shared.readings)
                                    : measured_time(shared);
  // The turn may end between any two instructions. A time that is stored after that counts for the next turn.
  if (time == 0 || time >= shared.deadline || shared.generation != generation) return 0;
  shared.readings = shared.readings + 1;
  shared.system_time = shared.system_time + (time - shared.latest) / 2;
  shared.latest = time;
  return origin + time;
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
}

}  // namespace vgrid::fast
