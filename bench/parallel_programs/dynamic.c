// Usage: dynamic REGIONS STEPS. In each region, threads take pieces of unequal length from a shared queue,
// and each ends up with about STEPS multiplications.
#include <omp.h>

#include "shape.h"
#include "timing.h"

enum { kPiecesPerThread = 8 };

static void run_region(long steps) {
  const int pieces = kPiecesPerThread * omp_get_max_threads();
#pragma omp parallel for schedule(dynamic)
  for (int piece = 0; piece < pieces; ++piece) {
    // The pieces are 1/4, 3/4, 5/4 and 7/4 of the mean.
    multiply(steps * (1 + 2 * (piece % 4)) / 4 / kPiecesPerThread);
  }
}

int main(int words, char** word) {
  const Shape shape = shape_from(words - 1, word + 1);
  // The first region starts the threads.
  run_region(shape.steps);
  const double start = now();
  for (long region = 0; region < shape.regions; ++region) run_region(shape.steps);
  report_since(start);
  return 0;
}
