// Usage: polls HOW. Loops that poll: some only wait, and some do work that must not be skipped.
// Prints the microseconds that the loop took, and a count.
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { kRounds = 5000 };

static int ends[2];
static volatile int* flag;
static volatile unsigned count;
static volatile unsigned table[64];

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec * 1e6 + (double)time.tv_nsec / 1e3;
}

static int look(void) {
  struct pollfd request = {ends[0], POLLIN, 0};
  return poll(&request, 1, 0);
}

static int look_by_select(void) {
  fd_set set;
  struct timeval none = {0, 0};
  FD_ZERO(&set);
  FD_SET(ends[0], &set);
  return select(ends[0] + 1, &set, NULL, NULL, &none);
}

static void raise_flag(int signal) { *flag = signal; }

static void tick(int signal) { count += signal == SIGPROF; }

// Looks at the flag every 7 s, and at once when a byte comes.
static void wait_in_steps(void) {
  struct pollfd request = {ends[0], POLLIN, 0};
  while (!*flag && poll(&request, 1, 7000) == 0) {
  }
}

static void* close_later(void* unused) {
  sleep(100);
  close(ends[0]);
  return unused;
}

// Ends at a byte, or when the time that it counts down is used up.
__attribute__((noinline)) static void count_down(double left) {
  for (double last = now(), next = 0; left > 0 && !look(); last = next) {
    next = now();
    left -= next - last;
  }
}

// Each ends after 100 s.
static void wait_for_others(const char* how) {
  char byte = 0;
  struct epoll_event event = {.events = EPOLLIN};
  const int set = epoll_create1(0);
  epoll_ctl(set, EPOLL_CTL_ADD, ends[0], &event);
  if (strcmp(how, "signal") == 0) {
    signal(SIGALRM, raise_flag);
    alarm(100);
  } else if (strcmp(how, "closed") == 0) {
    pthread_t thread;
    pthread_create(&thread, NULL, close_later, NULL);
  } else if (fork() == 0) {
    sleep(100);
    if (strcmp(how, "memory") == 0 || strcmp(how, "nap") == 0 || strcmp(how, "steps-to-flag") == 0) *flag = 1;
    if (!*flag) write(ends[1], "", 1);
    _exit(0);
  }
  if (strcmp(how, "epoll") == 0)
    while (epoll_wait(set, &event, 1, 0) == 0) sched_yield();
  if (strcmp(how, "select") == 0)
    while (!look_by_select()) now();
  if (strcmp(how, "recv") == 0)
    while (recv(ends[0], &byte, 1, MSG_DONTWAIT) < 0) sched_yield();
  if (strcmp(how, "nap") == 0)
    while (!*flag) usleep(700);
  if (strncmp(how, "steps", 5) == 0) wait_in_steps();
  // As MPI libraries do, this polls in every eighth round.
  if (strstr("divided memory signal closed", how))
    while (!*flag && (count++ % 8 != 0 || !look())) __builtin_ia32_rdtsc();
}

int main(int words, char** word) {
  if (words != 2) return 2;
  const char* how = word[1];
  socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
  flag = mmap(NULL, sizeof *flag, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const double start = now();
  if (strcmp(how, "deadline") == 0) {
    while (now() < start + 100e6) look();
  } else if (strcmp(how, "countdown") == 0) {
    // A long wait is cut short. The same code then waits for what is left of 100 s.
    if (fork() == 0) _exit(usleep(99000000) + usleep(900000) + (int)write(ends[1], "", 1));
    for (volatile int wait = 0; wait < 2; ++wait) {
      char byte = 0;
      count_down(wait == 0 ? 1e9 : start + 100e6 - now());
      recv(ends[0], &byte, 1, MSG_DONTWAIT);
    }
  } else if (strcmp(how, "profile") == 0) {
    signal(SIGPROF, tick);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    while (count < 100) {
    }
  } else if (strcmp(how, "counted-timeouts") == 0) {
    for (count = 0; count < 100; ++count) poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 3600000);
  } else if (strcmp(how, "counted") == 0) {
    for (int round = 0; round < kRounds; ++round) look();
  } else if (strcmp(how, "counted-in-memory") == 0) {
    for (count = 0; count < kRounds; ++count) count % 8 == 0 ? look() : sched_yield();
  } else if (strcmp(how, "rate") == 0) {
    while (now() < start + kRounds) ++count;
  } else if (strcmp(how, "work") == 0) {
    while (table[count % 64] < kRounds / 64) table[count++ % 64] += 1 + look();
  } else {
    wait_for_others(how);
  }
  printf("%.1f %u\n", now() - start, count);
  return 0;
}
