// Usage: racing HOW. Prints things that depend on how long its threads take, and so differ between measured
// runs.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { kThreads = 3, kRounds = 30 };

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void compute(long steps) {
  for (unsigned long state = 1; steps > 0; --steps) __asm__ volatile("imul %0, %0" : "+r"(state));
}

static long steps_of_a_round = 200000;
static atomic_int arrivals;
static atomic_long spins;
static char order[kThreads * kRounds + 1];

/// Meets the others at a barrier that spins and counts.
static void* meet(void* name) {
  for (int round = 1; round <= kRounds; ++round) {
    compute(steps_of_a_round);
    order[arrivals++] = *(char*)name;
    long count = 0;
    for (; arrivals < round * kThreads; ++count) __builtin_ia32_pause();
    spins += count;
  }
  return NULL;
}

static void barriers(void) {
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) pthread_create(threads + i, NULL, meet, &"abc"[i]);
  for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
  printf("%s %ld\n", order, spins);
}

static void clocks(void) {
  long sum = 0;
  for (int round = 0; round < 5000; ++round) {
    const long start = now();
    compute(1000 + sum % 1000);
    sum += now() - start;
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("%ld %ld %ld\n", sum, usage.ru_utime.tv_usec, usage.ru_stime.tv_usec);
}

__attribute__((noinline)) static void store_result(volatile int* place) { *place = 1; }

__attribute__((noinline)) static void* wait_for_orders(void* unused) {
  for (;;) pause();
  return unused;
}

static void clocks_beside_a_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, wait_for_orders, NULL);
  clocks();
}

static volatile int is_raised;

static void* spin_until_raised(void* seen) {
  while (!is_raised) __builtin_ia32_pause();
  *(long*)seen = now();
  return NULL;
}

/// Raises a flag after a quarter of one long computation. Prints how far that had got when the flag was seen.
static void flag_midway(void) {
  enum { kQuarter = 50000000 };
  long seen = 0;
  pthread_t thread;
  pthread_create(&thread, NULL, spin_until_raised, &seen);
  usleep(100000);
  const long start = now();
  compute(kQuarter);
  is_raised = 1;
  compute(3L * kQuarter);
  const long end = now();
  pthread_join(thread, NULL);
  printf("%f\n", (double)(seen - start) / (double)(end - start));
}

static void* poll_until_raised(void* unused) {
  for (long round = 0; !is_raised; ++round) compute(100000 + round % 7);
  return unused;
}

/// A thread polls between stretches of work for a flag that another raises after a sleep.
static void polling(void) {
  is_raised = 0;
  const long start = now();
  pthread_t thread;
  pthread_create(&thread, NULL, poll_until_raised, NULL);
  usleep(50000);
  is_raised = 1;
  pthread_join(thread, NULL);
  printf("%f\n", (double)(now() - start) / 1e9);
}

volatile long answer;

int main(int words, char** word) {
  if (words != 2) return 2;
  if (strcmp(word[1], "barriers") == 0) barriers();
  if (strcmp(word[1], "long-rounds") == 0) {
    steps_of_a_round *= 100;
    barriers();
  }
  if (strcmp(word[1], "flag-midway") == 0) flag_midway();
  if (strcmp(word[1], "polling") == 0) {
    polling();
    polling();
  }
  if (strcmp(word[1], "clocks") == 0) clocks();
  if (strcmp(word[1], "threaded-clocks") == 0) clocks_beside_a_thread();
  if (strcmp(word[1], "crash") == 0) store_result((int*)answer);
  if (strcmp(word[1], "alarm") == 0) {
    ualarm(1000, 0);
    compute(1L << 40);
  }
  if (strcmp(word[1], "stuck") == 0) {
    pthread_t thread;
    for (int i = 0; i < 30; ++i) pthread_create(&thread, NULL, wait_for_orders, NULL);
    answer = 42;
    sleep(10);
    answer = 43;
    pthread_join(thread, NULL);
  }
  return 0;
}
