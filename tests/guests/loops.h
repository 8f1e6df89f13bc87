// What the programs that loops.py writes have in common: clocks, things to wait for, and the main program.
// Usage of such a program: loops NUMBER... It runs those loops, and prints a line of NAME=VALUE for each.
#pragma once
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// Times are in nanoseconds. Each loop starts when the monotonic clock is at a multiple of `kSlot`. So its
// phase against the clock is known, whatever the loops before it did.
enum { kSecond = 1000000000, kSlot = 32000000, kTimeToPrepare = 8000000 };

static int64_t start;
static double cycles_per_microsecond;
static atomic_int thread_flag;
static volatile int* process_flag;
static int sockets[2], epoll_set;
static pthread_t helpers[2];
static int helper_count;

static inline int64_t nanoseconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

static inline double seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / kSecond;
}

static inline int64_t microseconds(void) {
  struct timeval time;
  gettimeofday(&time, NULL);
  return time.tv_sec * 1000000 + time.tv_usec;
}

static inline uint64_t cycles(void) { return __builtin_ia32_rdtsc(); }

static inline struct timespec to_timespec(int64_t time) {
  return (struct timespec){time / kSecond, time % kSecond};
}

static inline int has_come(const struct timespec* deadline) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec == deadline->tv_sec ? time.tv_nsec >= deadline->tv_nsec : time.tv_sec > deadline->tv_sec;
}

static inline void sleep_until(int64_t time) {
  const struct timespec until = to_timespec(time);
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
}

static inline int ready_by_poll(void) {
  struct pollfd request = {sockets[0], POLLIN, 0};
  return poll(&request, 1, 0) > 0;
}

static inline int ready_by_select(void) {
  fd_set set;
  struct timeval none = {0, 0};
  FD_ZERO(&set);
  FD_SET(sockets[0], &set);
  return select(sockets[0] + 1, &set, NULL, NULL, &none) > 0;
}

static inline int ready_by_epoll(void) {
  struct epoll_event event;
  return epoll_wait(epoll_set, &event, 1, 0) > 0;
}

static inline int ready_by_recv(void) {
  char byte = 0;
  return recv(sockets[0], &byte, 1, MSG_DONTWAIT) > 0;
}

static inline void* raise_flag(void* delay) {
  sleep_until(start + *(const int64_t*)delay);
  thread_flag = 1;
  return NULL;
}

static inline void* send_byte(void* delay) {
  sleep_until(start + *(const int64_t*)delay);
  if (write(sockets[1], "", 1) != 1) abort();
  return NULL;
}

static inline void in_thread(void* (*action)(void*), int64_t delay) {
  static int64_t delays[2];
  delays[helper_count] = delay;
  if (pthread_create(&helpers[helper_count], NULL, action, &delays[helper_count]) != 0) abort();
  ++helper_count;
}

static inline void raise_flag_in_process(int64_t delay) {
  if (fork() != 0) return;
  sleep_until(start + delay);
  *process_flag = 1;
  _exit(0);
}

static inline void run_loop(void (*loop)(void)) {
  struct epoll_event event = {.events = EPOLLIN};
  epoll_set = epoll_create1(0);
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) < 0) abort();
  if (epoll_ctl(epoll_set, EPOLL_CTL_ADD, sockets[0], &event) < 0) abort();
  thread_flag = 0;
  *process_flag = 0;
  start = ((nanoseconds(CLOCK_MONOTONIC) + kTimeToPrepare) / kSlot + 1) * kSlot;
  loop();
  while (helper_count > 0) pthread_join(helpers[--helper_count], NULL);
  wait(NULL);
  close(sockets[0]);
  close(sockets[1]);
  close(epoll_set);
}

static inline void time_the_cycle_counter(void) {
  const int64_t began = nanoseconds(CLOCK_MONOTONIC);
  const uint64_t first = cycles();
  sleep_until(began + kSecond / 10);
  const int64_t took = nanoseconds(CLOCK_MONOTONIC) - began;
  cycles_per_microsecond = (double)(cycles() - first) * 1e3 / (double)took;
}

static inline int run_loops(void (*const loops[])(void), long count, char** numbers) {
  // The lines so far show which loop never ended.
  setlinebuf(stdout);
  process_flag = mmap(NULL, sizeof *process_flag, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  time_the_cycle_counter();
  for (; *numbers; ++numbers) {
    const long number = strtol(*numbers, NULL, 10);
    if (number < 0 || number >= count) return 2;
    run_loop(loops[number]);
  }
  return 0;
}
