// Usage: spin HOW. One thread spins on a flag that another sets after 10 ms. Prints how many microseconds
// after that the loop was left.
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile int flag;
static double set_at;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static volatile long rounds;

static void* count_rounds(void* unused) {
  while (!flag) rounds = rounds + 1;
  return unused;
}

static void* set_later(void* unused) {
  usleep(10000);
  set_at = now();
  flag = 1;
  return unused;
}

int main(int words, char** word) {
  if (words != 2) return 2;
  const char* how = word[1];
  pthread_t thread;
  pthread_create(&thread, NULL, set_later, NULL);
  if (strcmp(how, "shared") == 0) pthread_create(&thread, NULL, count_rounds, NULL);
  if (strcmp(how, "bare") == 0)
    while (!flag) {
    }
  if (strcmp(how, "pause") == 0)
    while (!flag) __builtin_ia32_pause();
  if (strcmp(how, "count") == 0 || strcmp(how, "shared") == 0) count_rounds(NULL);
  if (strcmp(how, "getppid") == 0)
    while (!flag) getppid();
  if (strcmp(how, "yield") == 0)
    while (!flag) sched_yield();
  if (strcmp(how, "poll") == 0)
    while (!flag) poll(NULL, 0, 0);
  if (strcmp(how, "clock") == 0)
    while (!flag) now();
  const double left_at = now();
  printf("%.3f\n", flag ? left_at - set_at : -1);
  return 0;
}
