// How the programs time their measured part, and report it to bench/parallel.
#pragma once
#include <stdio.h>
#include <time.h>

static inline double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline void report_since(double start) { printf("seconds=%.6f\n", now() - start); }
