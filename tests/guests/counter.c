#include "counter.h"

unsigned long read_counter(void) {
  unsigned long cycles = 0;
  __asm__ volatile("rdtsc; shl $32, %%rdx; or %%rdx, %%rax" : "=a"(cycles) : : "rdx");
  return cycles;
}

unsigned long read_counter_and_core(void) {
  unsigned long cycles = 0;
  __asm__ volatile("rdtscp; shl $32, %%rdx; or %%rdx, %%rax" : "=a"(cycles) : : "rcx", "rdx");
  return cycles;
}
