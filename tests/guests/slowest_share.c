// Usage: slowest_share THREADS REGIONS STEPS [uneven]. Runs the threads' shares of each region one after
// another, and adds up the CPU time of the slowest. That is what as many cores of this machine would take.
#include <time.h>

#include "../../bench/parallel_programs/shape.h"

static double cpu_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int words, char** word) {
  const Shape shape = shape_from(words - 2, word + 2);
  const int threads = (int)strtol(word[1], NULL, 10);
  double sum = 0;
  for (long region = 0; region < shape.regions; ++region) {
    double slowest = 0;
    for (int thread = 0; thread < threads; ++thread) {
      const double start = cpu_seconds();
      work(&shape, region, thread, threads);
      const double took = cpu_seconds() - start;
      if (took > slowest) slowest = took;
    }
    sum += slowest;
  }
  printf("%f\n", sum);
  return 0;
}
