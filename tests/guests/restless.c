// Computes for a few milliseconds at a time. In between it makes a call, traps or forks, and it prints how
// often each of those took effect.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <x86intrin.h>

static char* page;
static volatile sig_atomic_t traps;
static volatile sig_atomic_t faults;

static void on_signal(int signal) {
  if (signal == SIGTRAP) {
    ++traps;
  } else if (mprotect(page, 1, PROT_WRITE) == 0) {  // NOLINT(bugprone-signal-handler)
    ++faults;
  }
}

static void compute(void) {
  unsigned long state = 3;
  for (long steps = 1000000 + random() % 4000000; steps > 0; --steps)
    __asm__ volatile("imul %0, %0" : "+r"(state));
}

int main(void) {
  page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGTRAP, on_signal);
  signal(SIGSEGV, on_signal);
  srandom(atoi(getenv("VGRID_RANK")) + 2);
  int children = 0;
  int later_counts = 0;
  for (int round = 0; round < 40; ++round) {
    const unsigned long long before = __rdtsc();
    compute();
    later_counts += __rdtsc() > before;
    compute();
    __asm__ volatile("int3");
    compute();
    *(volatile char*)page = 1;
    compute();
    mprotect(page, 1, PROT_NONE);
    compute();
    if (fork() == 0) _exit(0);
    children += wait(NULL) > 0;
    compute();
    write(1, ".", 1);
  }
  printf(" %d %d %d %d\n", later_counts, traps, faults, children);
  return 0;
}
