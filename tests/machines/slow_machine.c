// Preloaded into a worker, makes its machine seem ten times as slow: all CPU clocks run that much faster.
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec* time) {  // NOLINT(readability-inconsistent-*)
  const int result = (int)syscall(SYS_clock_gettime, clock, time);
  if (result == 0 && (clock < 0 || clock == CLOCK_THREAD_CPUTIME_ID || clock == CLOCK_PROCESS_CPUTIME_ID)) {
    time->tv_sec = 10 * time->tv_sec + time->tv_nsec / 100000000;
    time->tv_nsec = time->tv_nsec % 100000000 * 10;
  }
  return result;
}
