// Runs the given number of instructions, and prints how many seconds that took.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int count, char** words) {
  if (count != 2) return 2;
  long rounds = atol(words[1]) / 2;
  struct timespec start;
  struct timespec end;
  clock_gettime(CLOCK_MONOTONIC, &start);
  __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
  clock_gettime(CLOCK_MONOTONIC, &end);
  printf("%.9f\n", (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)(end.tv_nsec - start.tv_nsec));
  return 0;
}
