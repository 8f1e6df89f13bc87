// The work that all kernels share. Their arguments end in REGIONS STEPS [uneven]. In each region, every
// thread runs a chain of STEPS dependent multiplications and then waits for the others. With `uneven`, the
// threads take turns to run the whole chain, while the others run a quarter. So with a core for each thread,
// the time does not depend on the number of threads.
#pragma once
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  long regions, steps;
  bool uneven;
} Shape;

static inline Shape shape_from(int words, char** word) {
  if (words != 2 && (words != 3 || strcmp(word[2], "uneven") != 0)) {
    fputs("The arguments must end in REGIONS STEPS [uneven].\n", stderr);
    exit(2);
  }
  return (Shape){strtol(word[0], NULL, 10), strtol(word[1], NULL, 10), words == 3};
}

// Each step needs the one before and touches no memory, so its time is steady.
static inline void multiply(long steps) {
  uint64_t value = 3;
  for (long step = 0; step < steps; ++step) {
    value = value * value + 1;
    __asm__ volatile("" : "+r"(value));
  }
}

static inline void work(const Shape* shape, long region, int thread, int threads) {
  multiply(shape->uneven && region % threads != thread ? shape->steps / 4 : shape->steps);
}
