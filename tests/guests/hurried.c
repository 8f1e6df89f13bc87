// Usage: hurried HOW. Makes so many calls that the fast path takes them over, and prints what it saw.
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "counter.h"

enum { kRounds = 20000 };
static char block[1024];

static long read_clock(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static long now(void) { return read_clock(CLOCK_MONOTONIC); }

static void compute(long steps) {
  for (unsigned long state = 1; steps > 0; --steps) __asm__ volatile("imul %0, %0" : "+r"(state));
}

/// Readings that went backwards, or that the door's own disagree with.
static void clocks(void) {
  long wrong = 0;
  for (long round = 0, last = 0; round < 10 * kRounds; ++round) {
    struct timespec asked;
    struct timeval date;
    const long first = now();
    wrong += first < last;
    last = first;
    if (round % 1000 != 0) continue;
    gettimeofday(&date, NULL);
    const time_t seconds = time(NULL);
    syscall(SYS_clock_gettime, CLOCK_REALTIME, &asked);
    wrong += seconds < date.tv_sec || asked.tv_sec < seconds || asked.tv_sec > date.tv_sec + 1;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &asked);
    last = asked.tv_sec * 1000000000 + asked.tv_nsec;
    wrong += last < first;
  }
  printf("%ld\n", wrong);
}

/// Readings of the cycle counter that went backwards, or whose rate is far from the clock's.
static void counter(void) {
  long wrong = 0;
  for (int round = 0; round < 100; ++round) now();
  const long start = now();
  const unsigned long first = read_counter();
  for (unsigned long round = 0, last = first; round < 10 * kRounds; ++round) {
    const unsigned long cycles = round % 2 ? read_counter() : read_counter_and_core();
    wrong += cycles < last;
    last = cycles;
  }
  compute(20000000);
  printf("%ld %.2f\n", wrong, (double)(read_counter() - first) / (double)(now() - start));
}

static atomic_long newest;
static atomic_long behind;

static void* compare_clocks(void* naps) {
  for (int round = 0; round < kRounds; ++round) {
    const long seen = newest;
    const long own = now();
    behind += own < seen;
    newest = own;
    compute(300);
    if (naps && round % 50 == 0) usleep(37);
  }
  return NULL;
}

/// How often a thread found its clock behind what another had read.
static void threads(void) {
  pthread_t other;
  pthread_create(&other, NULL, compare_clocks, block);
  compare_clocks(NULL);
  pthread_join(other, NULL);
  printf("%ld\n", behind);
}

/// The time between two readings around some work, summed, over the CPU time of it all.
static void intervals(void) {
  const long cpu_time = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  long sum = 0;
  for (int round = 0; round < 2000; ++round) {
    const long start = now();
    compute(100000);
    sum += now() - start;
  }
  printf("%f\n", (double)sum / (double)(read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_time));
}

static long pass_through(const int ends[2], int rounds) {
  long sum = 0;
  for (int round = 0; round < rounds; ++round) {
    block[round % sizeof block] = (char)round;
    sum += write(ends[1], block, sizeof block);
    sum += read(ends[0], block, sizeof block) + block[7];
  }
  return sum;
}

/// A pipe's bytes; a read of it that must wait; a file's bytes; and a descriptor that becomes a socket's.
static void transfers(void) {
  int ends[2];
  pipe(ends);
  printf("%ld\n", pass_through(ends, kRounds));
  const long start = now();
  if (fork() == 0) _exit((int)sleep(1) + (int)write(ends[1], "late", 4));
  const long size = read(ends[0], block, sizeof block);
  printf("%ld after %ld s\n", size, (now() - start) / 1000000000);

  const int file = open("/proc/self/exe", O_RDONLY);
  long sum = 0;
  for (int round = 0; round < kRounds; ++round) sum += pread(file, block, 16, round % 999) + block[3];
  dup2(open("/dev/null", O_RDONLY), file);
  printf("%ld %zd\n", sum, read(file, block, 1));

  signal(SIGPIPE, SIG_IGN);
  wait(NULL);
  pass_through(ends, 100);
  close(ends[0]);
  printf("%zd\n", write(ends[1], block, 1));
}

/// Messages that a waiting reader got before they were written.
static void wakes(void) {
  int ends[2];
  pipe(ends);
  pass_through(ends, 1000);
  long sent = 0;
  if (fork() != 0) {
    for (int round = 0; round < 200; ++round) {
      compute(200000);
      sent = now();
      write(ends[1], &sent, sizeof sent);
    }
    wait(NULL);
    return;
  }
  long early = 0;
  for (int round = 0; round < 200 && read(ends[0], &sent, sizeof sent) > 0; ++round) early += now() < sent;
  printf("%ld\n", early);
}

/// Forks, and returns each process's end of a TCP connection.
static int fork_connected(pid_t* child) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (struct sockaddr*)&address, sizeof address) < 0 || listen(listener, 1) < 0) _exit(1);
  getsockname(listener, (struct sockaddr*)&address, &(socklen_t){sizeof address});
  *child = fork();
  const int end = *child ? socket(AF_INET, SOCK_STREAM, 0) : accept(listener, NULL, NULL);
  if (*child && connect(end, (struct sockaddr*)&address, sizeof address) < 0) _exit(1);
  setsockopt(end, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
  return end;
}

/// Echoes that came back wrong, and how writing ends once the peer has gone.
static void echoes(void) {
  pid_t child;
  const int end = fork_connected(&child);
  long wrong = 0;
  for (int round = 0, echo = 0; round < kRounds / 4; ++round) {
    if (child) write(end, &round, sizeof round);
    wrong += read(end, &echo, sizeof echo) != sizeof echo || echo != round;
    if (!child) send(end, &echo, sizeof echo, MSG_NOSIGNAL);
  }
  if (!child) return;
  wait(NULL);
  int writes = 0;
  while (writes < 100 && send(end, block, 1, MSG_NOSIGNAL) == 1) writes += usleep(10000) + 1;
  printf("%ld wrong, then %s after %d\n", wrong, strerror(errno), writes);
}

/// Of messages written between spells of work, how many came before they were written, and how many half a
/// spell after.
static void sends(void) {
  enum { kMessages = 400 };
  pid_t child;
  const int end = fork_connected(&child);
  long times[2] = {now()};
  for (int round = 0; child && round < kMessages; ++round) {
    compute(400000);
    times[1] = now() - times[0];
    times[0] += times[1];
    write(end, times, sizeof times);
  }
  long early = 0;
  long late = 0;
  for (int round = 0; !child && round < kMessages && read(end, times, sizeof times) > 0; ++round) {
    const long delay = now() - times[0];
    early += delay < 0;
    late += delay > times[1] / 2;
  }
  if (child) wait(NULL);
  if (!child) printf("%ld %ld\n", early, late);
}

/// Under a filter that kills for any call that the program does not make itself.
static void filtered(void) {
  int ends[2];
  pipe(ends);
  pass_through(ends, 1000);
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pwritev2, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, rules});
  printf("%ld\n", pass_through(ends, 1000));
}

int main(int words, char** word) {
  const struct {
    const char* name;
    void (*show)(void);
  } ways[] = {{"clocks", clocks},       {"threads", threads}, {"intervals", intervals},
              {"transfers", transfers}, {"wakes", wakes},     {"filtered", filtered},
              {"echoes", echoes},       {"sends", sends},     {"counter", counter}};
  setvbuf(stdout, NULL, _IOLBF, 0);
  for (size_t i = 0; words == 2 && i < sizeof ways / sizeof *ways; ++i) {
    if (strcmp(word[1], ways[i].name) == 0) ways[i].show();
  }
  return words == 2 ? 0 : 2;
}
