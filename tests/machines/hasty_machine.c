// Preloaded into a worker, ends slices at any moment. Now and then the worker finds, as soon as it has
// released a guest, that its timer has rung and that the guest has used up its slice. The guest may not have
// run at all.
#define _GNU_SOURCE
#include <poll.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { kSecond = 1000000000, kLeap = 2000000 };

static long long leaps;
static int is_past_deadline;

int clock_gettime(clockid_t clock, struct timespec* time) {  // NOLINT(readability-inconsistent-*)
  const int result = (int)syscall(SYS_clock_gettime, clock, time);
  // Only the CPU clocks of other processes have negative ids.
  if (result == 0 && clock < 0) {
    const long long used = time->tv_sec * kSecond + time->tv_nsec + leaps * kLeap;
    *time = (struct timespec){used / kSecond, used % kSecond};
  }
  if (clock == CLOCK_MONOTONIC && is_past_deadline) time->tv_sec += is_past_deadline--;
  return result;
}

// A worker waits for a guest on three descriptors, of which the last is its timer.
int poll(struct pollfd* files, nfds_t count, int timeout) {  // NOLINT(readability-inconsistent-*)
  static unsigned chance = 1;
  chance = chance * 1103515245 + 12345;
  if (count != 3 || timeout != -1 || (chance >> 16) % 3 != 0)
    return (int)syscall(SYS_poll, files, count, timeout);
  files[0].revents = files[1].revents = 0;
  files[2].revents = POLLIN;
  ++leaps;
  is_past_deadline = 1;
  return 1;
}
