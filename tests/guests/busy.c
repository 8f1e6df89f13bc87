// Usage: busy THREADS MILLIONS. Each thread takes that many million steps. Prints the seconds that all took.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long steps;
static pthread_barrier_t all_made;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void* work(void* end) {
  pthread_barrier_wait(&all_made);
  unsigned long state = 1;
  for (long i = 0; i < steps; ++i) {
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    __asm__ volatile("" : "+r"(state));
  }
  *(double*)end = now();
  return NULL;
}

int main(int words, char** word) {
  pthread_t threads[256];
  double ends[256];
  if (words != 3) return 2;
  const int count = atoi(word[1]);
  steps = atol(word[2]) * 1000000;
  pthread_barrier_init(&all_made, NULL, count + 1);
  for (int i = 0; i < count; ++i) pthread_create(&threads[i], NULL, work, &ends[i]);
  const double start = now();
  pthread_barrier_wait(&all_made);
  double last = start;
  for (int i = 0; i < count; ++i) {
    pthread_join(threads[i], NULL);
    if (ends[i] > last) last = ends[i];
  }
  printf("%.9f\n", last - start);
  return 0;
}
