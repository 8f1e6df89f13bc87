// Clocks, sleeps, timers and timeouts.
#include <linux/futex.h>
#include <mqueue.h>
#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/signalfd.h>
#include <sys/sysinfo.h>
#include <sys/timerfd.h>
#include <sys/times.h>

#include "behave.h"

static double in_ms(struct timespec time) { return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6; }

BEHAVIOUR(every_clock_follows_a_sleep) {
  const clockid_t clocks[] = {CLOCK_REALTIME, CLOCK_MONOTONIC,       CLOCK_MONOTONIC_RAW,
                              CLOCK_BOOTTIME, CLOCK_REALTIME_COARSE, CLOCK_MONOTONIC_COARSE,
                              CLOCK_TAI};
  for (size_t i = 0; i < sizeof clocks / sizeof *clocks; ++i) {
    const double before = now_ms(clocks[i]);
    nap(20);
    left("the clock's advance", now_ms(clocks[i]) - before, 20);
  }
  struct sysinfo before_nap;
  struct sysinfo after_nap;
  sysinfo(&before_nap);
  nap(1000);
  sysinfo(&after_nap);
  left("the uptime's advance", 1000.0 * (double)(after_nap.uptime - before_nap.uptime), 1000);
  struct timeval day;
  gettimeofday(&day, NULL);
  SHOW(labs(day.tv_sec - time(NULL)) <= 1);
  SHOW(clock_gettime(99, &(struct timespec){0}));
}

BEHAVIOUR(bad_arguments_are_refused) {
  SHOW(nanosleep(&(struct timespec){0, 1000000000}, NULL));
  SHOW(nanosleep(&(struct timespec){0, -1}, NULL));
  SHOW(nanosleep(&(struct timespec){-1, 0}, NULL));
  SHOW(syscall(SYS_nanosleep, 8, 0));
  SHOW(syscall(SYS_clock_gettime, CLOCK_MONOTONIC, 8));
  SHOW(clock_nanosleep(99, 0, &(struct timespec){0, 1}, NULL));
  SHOW(clock_nanosleep(CLOCK_THREAD_CPUTIME_ID, 0, &(struct timespec){0, 1}, NULL));
  SHOW(clock_nanosleep(CLOCK_MONOTONIC_RAW, 0, &(struct timespec){0, 1}, NULL));
  SHOW(ppoll(NULL, 0, &(struct timespec){0, -1}, NULL));
  SHOW(syscall(SYS_poll, 8, 1, 0));
  SHOW(select(-1, NULL, NULL, NULL, NULL));
  SHOW(epoll_wait(0, &(struct epoll_event){0}, 1, 0));
  SHOW(setitimer(7, &(struct itimerval){0}, NULL));
  SHOW(timerfd_create(CLOCK_MONOTONIC_RAW, 0));
  SHOW(timerfd_gettime(1, &(struct itimerspec){0}));
  SHOW(syscall(SYS_timer_delete, 5));
  SHOW(syscall(SYS_futex, 1, FUTEX_WAIT_PRIVATE, 0, NULL));
  SHOW(read(99, &(char){0}, 1));
}

BEHAVIOUR(absolute_sleeps) {
  const struct timespec monotonic = from_now(CLOCK_MONOTONIC, 30);
  TOOK(30, clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &monotonic, NULL));
  const struct timespec date = from_now(CLOCK_REALTIME, 30);
  TOOK(30, clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &date, NULL));
  TOOK(0, clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &(struct timespec){1, 0}, NULL));
}

BEHAVIOUR(interrupted_calls_say_what_is_left) {
  handle(SIGALRM, SA_RESTART);
  struct timespec rest = span(60000);
  alarm_in(200);
  TOOK(200, nanosleep(&rest, &rest));
  left("the rest of the sleep", in_ms(rest), 59800);
  struct timeval timeout = {60, 0};
  alarm_in(200);
  TOOK(200, select(0, NULL, NULL, NULL, &timeout));
  left("the rest of select", (double)timeout.tv_sec * 1e3 + (double)timeout.tv_usec / 1e3, 59800);
  alarm_in(200);
  TOOK(200, poll(NULL, 0, 60000));
  alarm_in(200);
  TOOK(200, epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, -1));
  SHOW(handled);
}

BEHAVIOUR(multiplexers_time_out) {
  const int never = eventfd(0, 0);
  fd_set set;
  FD_ZERO(&set);
  FD_SET(never, &set);
  TOOK(20, select(never + 1, &set, NULL, NULL, &(struct timeval){0, 20000}));
  SHOW(FD_ISSET(never, &set));
  const struct timespec timeout = span(20);
  TOOK(20, pselect(0, NULL, NULL, NULL, &timeout, NULL));
  TOOK(20, poll(&(struct pollfd){never, POLLIN, 0}, 1, 20));
  TOOK(20, ppoll(&(struct pollfd){never, POLLIN, 0}, 1, &timeout, NULL));
  TOOK(20, epoll_pwait2(epoll_create1(0), &(struct epoll_event){0}, 1, &timeout, NULL));
}

BEHAVIOUR(alarms_and_itimers) {
  SHOW(alarm(100));
  SHOW(alarm(0) >= 99);
  handle(SIGALRM, 0);
  start();
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 20000}, {0, 10000}}, NULL);
  while (handled < 5) pause();
  took("five ticks", 90);
  struct itimerval setting;
  getitimer(ITIMER_REAL, &setting);
  SHOW(setting.it_interval.tv_usec);
  left("the next tick", (double)setting.it_value.tv_usec / 1e3, 20);
  alarm_in(0);
}

BEHAVIOUR(an_alarm_outlasts_exec_but_not_fork) {
  alarm(100);
  const pid_t child = fork();
  if (child == 0) {
    SHOW(alarm(0));
    alarm_in(300);
    execl("/bin/sleep", "sleep", "60", NULL);
  }
  show_exit(child);
}

BEHAVIOUR(posix_timers_count_overruns) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGRTMIN);
  sigprocmask(SIG_BLOCK, &set, NULL);
  timer_t timer;
  SHOW(
      timer_create(CLOCK_REALTIME, &(struct sigevent){.sigev_signo = SIGRTMIN, .sigev_value = {42}}, &timer));
  timer_settime(timer, 0, &(struct itimerspec){span(10), span(10)}, NULL);
  nap(55);
  siginfo_t info;
  SHOW(sigwaitinfo(&set, &info) == SIGRTMIN);
  SHOW(info.si_code == SI_TIMER && info.si_value.sival_int == 42);
  left("ten times the overrun", 10 * info.si_overrun, 40);
  SHOW(timer_getoverrun(timer) == info.si_overrun);
  start();
  sigwaitinfo(&set, &info);
  took("the next expiry", 5);
  SHOW(timer_delete(timer));
}

static void post(union sigval value) { sem_post(value.sival_ptr); }

BEHAVIOUR(a_timer_starts_a_thread) {
  sem_t fired;
  sem_init(&fired, 0, 0);
  timer_t timer;
  timer_create(
      CLOCK_MONOTONIC,
      &(struct sigevent){
          .sigev_notify = SIGEV_THREAD, .sigev_notify_function = post, .sigev_value.sival_ptr = &fired},
      &timer);
  timer_settime(timer, TIMER_ABSTIME, &(struct itimerspec){.it_value = from_now(CLOCK_MONOTONIC, 40)}, NULL);
  TOOK(40, sem_wait(&fired));
}

BEHAVIOUR(timerfds) {
  const int fd = timerfd_create(CLOCK_MONOTONIC, 0);
  uint64_t expiries = 0;
  timerfd_settime(fd, 0, &(struct itimerspec){span(10), span(30)}, NULL);
  TOOK(30, read(fd, &expiries, 8));
  nap(35);
  SHOW(await(fd, POLLIN | POLLOUT));
  SHOW(read(fd, &expiries, 4));
  SHOW(read(fd, &expiries, 8));
  left("ten times the expiries", 10.0 * (double)expiries, 30);
  timerfd_settime(fd, 0, &(struct itimerspec){0}, NULL);
  fcntl(fd, F_SETFL, O_NONBLOCK);
  SHOW(read(fd, &expiries, 8));
  const int epoll = epoll_create1(0);
  epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN | EPOLLET});
  timerfd_settime(fd, TFD_TIMER_ABSTIME, &(struct itimerspec){.it_value = from_now(CLOCK_MONOTONIC, 25)},
                  NULL);
  TOOK(25, epoll_wait(epoll, &(struct epoll_event){0}, 1, -1));
}

BEHAVIOUR(futex_timeouts) {
  int word = 0;
  struct timespec time = span(20);
  TOOK(20, syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &time));
  TOOK(0, syscall(SYS_futex, &word, FUTEX_WAIT, 1, &time));
  time = from_now(CLOCK_MONOTONIC, 20);
  TOOK(20, syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, 0, &time, NULL, ~0U));
  time = from_now(CLOCK_REALTIME, 20);
  TOOK(20, syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME, 0, &time, NULL, ~0U));
}

BEHAVIOUR(a_semaphore_between_processes) {
  sem_t* semaphore = shared_page();
  sem_init(semaphore, 1, 0);
  const struct timespec soon = from_now(CLOCK_REALTIME, 20);
  TOOK(20, sem_timedwait(semaphore, &soon));
  LATER(30, sem_post(semaphore));
  TOOK(30, sem_wait(semaphore));
}

BEHAVIOUR(system_v_semaphores) {
  const int id = semget(IPC_PRIVATE, 1, 0600);
  const struct timespec timeout = span(20);
  TOOK(20, semtimedop(id, &(struct sembuf){0, -1, 0}, 1, &timeout));
  LATER(30, semop(id, &(struct sembuf){0, 1, 0}, 1));
  TOOK(30, semop(id, &(struct sembuf){0, -1, 0}, 1));
}

BEHAVIOUR(message_queues) {
  const mqd_t queue =
      mq_open("/q", O_CREAT | O_RDWR, 0600, &(struct mq_attr){.mq_maxmsg = 1, .mq_msgsize = 8});
  char text[8];
  struct timespec deadline = from_now(CLOCK_REALTIME, 20);
  TOOK(20, mq_timedreceive(queue, text, 8, NULL, &deadline));
  LATER(30, mq_send(queue, "abc", 3, 0));
  TOOK(30, mq_receive(queue, text, 8, NULL));
  mq_send(queue, "full", 4, 0);
  deadline = from_now(CLOCK_REALTIME, 20);
  TOOK(20, mq_timedsend(queue, "more", 4, 0, &deadline));
}

BEHAVIOUR(waiting_for_a_signal) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR1);
  sigprocmask(SIG_BLOCK, &set, NULL);
  const struct timespec timeout = span(20);
  TOOK(20, sigtimedwait(&set, NULL, &timeout));
  LATER(30, kill(getppid(), SIGUSR1));
  TOOK(30, sigwaitinfo(&set, NULL));
  handle(SIGUSR1, 0);
  sigset_t none;
  sigemptyset(&none);
  LATER(30, kill(getppid(), SIGUSR1));
  TOOK(30, sigsuspend(&none));
  LATER(30, kill(getppid(), SIGUSR1));
  TOOK(30, ppoll(NULL, 0, NULL, &none));
  raise(SIGUSR1);
  TOOK(0, pselect(0, NULL, NULL, NULL, NULL, &none));
  SHOW(handled);
}

BEHAVIOUR(signalfds) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGALRM);
  sigprocmask(SIG_BLOCK, &set, NULL);
  const int fd = signalfd(-1, &set, 0);
  const int epoll = epoll_create1(0);
  epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN});
  TOOK(20, epoll_wait(epoll, &(struct epoll_event){0}, 1, 20));
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 30000}, {0, 30000}}, NULL);
  struct signalfd_siginfo info;
  TOOK(30, read(fd, &info, sizeof info));
  SHOW(info.ssi_code);
  TOOK(30, epoll_wait(epoll, &(struct epoll_event){0}, 1, -1));
  read(fd, &info, sizeof info);
  TOOK(30, await(fd, POLLIN));
}

BEHAVIOUR(socket_timeouts) {
  int ends[2];
  tcp_pair(ends);
  const struct timeval timeout = {0, 40000};
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  static char bytes[64 << 20];
  TOOK(40, read(ends[0], bytes, 1));
  // A delayed acknowledgement or a probe of the window can make room again.
  while (write(ends[0], bytes, sizeof bytes) > 0) nap(250);
  TOOK(40, write(ends[0], bytes, sizeof bytes) > 0);
}

static void work_for(double ms) {
  while (now_ms(CLOCK_THREAD_CPUTIME_ID) < ms) {
    for (volatile int step = 0; step < 10000; ++step) {
    }
  }
}

BEHAVIOUR(cpu_clocks_count_only_work) {
  const double before = now_ms(CLOCK_PROCESS_CPUTIME_ID);
  nap(100);
  left("the CPU time of a sleep", now_ms(CLOCK_PROCESS_CPUTIME_ID) - before, 0);
  LATER(0, work_for(30));
  struct rusage usage;
  wait4(-1, NULL, 0, &usage);
  left("the child's CPU time", (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3, 30);
  getrusage(RUSAGE_CHILDREN, &usage);
  left("the children's CPU time", (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3, 30);
  struct tms ticks;
  const clock_t first = times(&ticks);
  // Each part is rounded down to whole ticks by itself.
  const long user_ticks = usage.ru_utime.tv_usec / 10000;
  const long system_ticks = usage.ru_stime.tv_usec / 10000;
  left("the children's user ticks", 10.0 * (double)ticks.tms_cutime, 10.0 * (double)user_ticks);
  left("the children's system ticks", 10.0 * (double)ticks.tms_cstime, 10.0 * (double)system_ticks);
  nap(200);
  left("ticks of a sleep", 10.0 * (double)(times(&ticks) - first), 200);
}

BEHAVIOUR(a_cpu_timer_ends_a_spin) {
  handle(SIGVTALRM, 0);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value = {0, 30000}}, NULL);
  nap(50);
  start();
  while (!handled) {
  }
  took("the spin", 30);
}

BEHAVIOUR(file_times_follow_the_clock) {
  struct stat status;
  mkdir("folder", 0755);
  nap(20);
  const int fd = open("folder/file", O_CREAT | O_WRONLY, 0644);
  nap(30);
  write(fd, "x", 1);
  nap(40);
  const double now = in_ms(from_now(CLOCK_REALTIME, 0));
  stat("folder/file", &status);
  left("the file's age", now - in_ms(status.st_mtim), 40);
  stat("folder", &status);
  left("the folder's age", now - in_ms(status.st_mtim), 70);
  futimens(fd, (struct timespec[]){{5, 0}, {7, 0}});
  rename("folder/file", "folder/other");
  stat("folder/other", &status);
  SHOW(status.st_mtime);
  left("the age of the change", now - in_ms(status.st_ctim), 0);
}
