// Usage: planted update|order|lease. Each has a fault that shows only with bad luck, and then exits with 1 or
// hangs.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void note(const char* words) { write(1, words, strlen(words)); }

/// Keeps the second thread well behind the first, unless the first is held up.
static void prepare(const void* is_second) {
  for (int step = 0; is_second && step < 8; ++step) note("preparing\n");
}

static volatile int balance;

static void* deposit(void* is_second) {
  prepare(is_second);
  const int before = balance;
  note("depositing\n");
  balance = before + 1;
  return NULL;
}

static pthread_mutex_t accounts[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};

static void* transfer(void* is_second) {
  const int from = is_second != NULL;
  prepare(is_second);
  pthread_mutex_lock(accounts + from);
  note("transferring\n");
  pthread_mutex_lock(accounts + !from);
  ++balance;
  pthread_mutex_unlock(accounts + !from);
  pthread_mutex_unlock(accounts + from);
  return NULL;
}

static double date(void) {
  struct timespec time;
  clock_gettime(CLOCK_REALTIME, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static atomic_int holders;
static atomic_int overlaps;

/// The two have a lease of a second in turn. Each leaves a tenth of it unused, and tells the time by the
/// date.
static void* hold_leases(void* is_second) {
  struct timespec start;
  clock_gettime(CLOCK_MONOTONIC, &start);
  start.tv_sec += is_second != NULL;
  for (int lease = 0; lease < 3; ++lease, start.tv_sec += 2) {
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &start, NULL);
    overlaps += ++holders > 1;
    for (const double end = date() + 0.9; date() < end;) usleep(20000);
    --holders;
  }
  return NULL;
}

int main(int words, char** word) {
  if (words != 2) return 2;
  void* (*work)(void*) = strcmp(word[1], "update") == 0  ? deposit
                         : strcmp(word[1], "order") == 0 ? transfer
                                                         : hold_leases;
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(threads + i, NULL, work, i ? threads : NULL);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
  return work == hold_leases ? overlaps > 0 : balance != 2;
}
