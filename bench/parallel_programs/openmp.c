// Usage: openmp REGIONS STEPS [uneven]. The work of shape.h in OpenMP's parallel regions.
#include <omp.h>

#include "shape.h"
#include "timing.h"

static void run_region(const Shape* shape, long region) {
#pragma omp parallel
  work(shape, region, omp_get_thread_num(), omp_get_num_threads());
}

int main(int words, char** word) {
  const Shape shape = shape_from(words - 1, word + 1);
  // The first region starts the threads.
  run_region(&shape, 0);
  const double start = now();
  for (long region = 0; region < shape.regions; ++region) run_region(&shape, region);
  report_since(start);
  return 0;
}
