// Usage: oddities WHAT. Things that only a virtual host does in this way.
#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timex.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void say(long result) { puts(result < 0 ? strerrorname_np(errno) : "ok"); }

int main(int words, char** word) {
  const char* what = words > 1 ? word[1] : "";
  if (strcmp(what, "io_uring") == 0) {
    char parameters[120] = {0};
    for (int i = 0; i < 3; ++i) say(syscall(SYS_io_uring_setup, 8, parameters));
  }
  if (strcmp(what, "set_clock") == 0) {
    // The value is one that Linux itself would refuse with EINVAL, so no machine's clock is at risk.
    say(syscall(SYS_clock_settime, CLOCK_REALTIME, &(struct timespec){-1, -1}));
    say(syscall(SYS_adjtimex, &(struct timex){.modes = ADJ_TICK, .tick = -1}));
  }
  if (strcmp(what, "pin") == 0) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(5, &cores);
    say(sched_setaffinity(0, sizeof cores, &cores));
    sched_getaffinity(0, sizeof cores, &cores);
    printf("%d %d\n", CPU_COUNT(&cores), sched_getcpu());
    fflush(stdout);
    sleep(1000);
  }
  if (strcmp(what, "hold") == 0 && words > 3) {
    const size_t size = (size_t)atoi(word[2]) << 20;
    memset(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, size);
    // Children that share its pages take no more memory.
    for (int i = 0; i < atoi(word[3]) && fork() != 0;) ++i;
    sleep(10);
  }
  if (strcmp(what, "unforeseen_fifo") == 0) {
    // vgrid cannot follow a path through /proc's links, and so does not see that this is a FIFO.
    mkfifo("fifo", 0600);
    if (fork() == 0) {
      sleep(1);
      open("fifo", O_RDWR);
      sleep(100);
    }
    say(open("/proc/self/cwd/fifo", O_RDONLY));
  }
  if (strcmp(what, "rdrand") == 0) {
    unsigned registers[4] = {0};
    __get_cpuid(1, &registers[0], &registers[1], &registers[2], &registers[3]);
    puts(registers[2] & bit_RDRND ? "offered" : "hidden");
  }
  if (strcmp(what, "spin") == 0) {
    for (volatile int never = 0; !never;) {
    }
  }
  return 0;
}
