// signal(7): a handler without SA_RESTART ends each of these waits with EINTR, and no call that does not
// wait.
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { kKinds = 7, kRounds = 200 };

static volatile sig_atomic_t handled;
static int epoll, ends[2];

static void count(int signal) { handled += signal > 0; }

static long wait_in(int kind) {
  struct timespec second = {1, 0};
  int word = 0;
  switch (kind) {
    case 0:
      return poll(NULL, 0, 1000);
    case 1:
      return nanosleep(&second, NULL);
    case 2:
      return epoll_wait(epoll, &(struct epoll_event){0}, 1, 1000);
    case 3:
      return select(0, NULL, NULL, NULL, &(struct timeval){1, 0});
    case 4:
      return syscall(SYS_futex, &word, FUTEX_WAIT, 0, &second);
    case 5:
      return read(ends[0], &word, 1);
    default:
      return wait(NULL);
  }
}

int main(void) {
  // Its timers keep the slices short.
  const pid_t ticker = fork();
  if (ticker == 0) {
    for (;;) usleep(1200);
  }
  epoll = epoll_create1(0);
  pipe(ends);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = count}, NULL);
  int interrupted = 0;
  int others = 0;
  for (int round = 0; round < kKinds * kRounds; ++round) {
    others += setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {0, 2000}}, NULL) < 0;
    interrupted += wait_in(round % kKinds) < 0 && errno == EINTR;
  }
  kill(ticker, SIGKILL);
  printf("%d handlers, %d calls interrupted, %d others failed\n", handled, interrupted, others);
  return 0;
}
