// Signals, processes and waits in which a tracer could show itself or lose a race.
#include <cpuid.h>
#include <linux/futex.h>
#include <pty.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <x86intrin.h>

#include "behave.h"

BEHAVIOUR(looking_for_a_child_takes_no_time) {
  const pid_t child = fork();
  if (child == 0) pause();
  start();
  for (int i = 0; i < 50; ++i) waitpid(-1, NULL, WNOHANG);
  took("fifty looks", 0);
  SHOW(waitpid(-1, NULL, WNOHANG));
  kill(child, SIGKILL);
}

BEHAVIOUR(a_terminal_delivers_at_once) {
  int master = 0;
  int slave = 0;
  openpty(&master, &slave, NULL, NULL, NULL);
  char line[16];
  LATER(30, write(master, "hello\n", 6); nap(1000));
  TOOK(30, read(slave, line, sizeof line));
  TOOK(0, await(master, POLLIN));
}

BEHAVIOUR(control_c_on_a_terminal) {
  int master = 0;
  const pid_t child = forkpty(&master, NULL, NULL, NULL);
  if (child == 0) {
    signal(SIGINT, SIG_DFL);
    write(1, "x", 1);
    nap(60000);
  }
  read(master, &(char){0}, 1);
  start();
  write(master, "\003", 1);
  show_exit(child);
  took("the interrupt", 0);
}

static void* sleep_long(void* unused) {
  nap(60000);
  return unused;
}

static __thread volatile sig_atomic_t taken_here;
static void note_taker(int signal) { taken_here = signal; }

BEHAVIOUR(the_main_thread_takes_a_signal) {
  pthread_t thread;
  for (int i = 0; i < 4; ++i) pthread_create(&thread, NULL, sleep_long, NULL);
  signal(SIGUSR1, note_taker);
  LATER(200, kill(getppid(), SIGUSR1));
  pause();
  SHOW(taken_here);
}

BEHAVIOUR(stop_and_continue) {
  const pid_t child = fork();
  if (child == 0) {
    pthread_t thread;
    pthread_create(&thread, NULL, sleep_long, NULL);
    nap(1000);
    _exit(7);
  }
  start();
  nap(50);
  int status = 0;
  kill(child, SIGSTOP);
  waitpid(child, &status, WUNTRACED);
  SHOW(WIFSTOPPED(status));
  nap(50);
  kill(child, SIGCONT);
  waitpid(child, &status, WCONTINUED);
  SHOW(WIFCONTINUED(status));
  show_exit(child);
  took("a sleep that was stopped for a while", 1000);
}

static void* call_exec(void* unused) {
  execl("/bin/sh", "sh", "-c", "exit 9", NULL);
  return unused;
}

BEHAVIOUR(exec_from_a_thread) {
  const pid_t child = fork();
  if (child == 0) {
    pthread_t thread;
    pthread_create(&thread, NULL, sleep_long, NULL);
    pthread_create(&thread, NULL, call_exec, NULL);
    nap(60000);
  }
  show_exit(child);
}

static void* outlive_main(void* unused) {
  nap(30);
  _exit(5);
  return unused;
}

BEHAVIOUR(the_main_thread_exits_first) {
  const pid_t child = fork();
  if (child == 0) {
    pthread_t thread;
    pthread_create(&thread, NULL, outlive_main, NULL);
    pthread_exit(NULL);
  }
  start();
  show_exit(child);
  took("the last thread", 30);
}

BEHAVIOUR(killing_threads_wherever_they_are) {
  const int signals[] = {SIGKILL, SIGTERM, SIGABRT};
  for (int i = 0; i < 12; ++i) {
    const pid_t child = fork();
    if (child == 0) {
      pthread_t thread;
      pthread_create(&thread, NULL, sleep_long, NULL);
      for (;;) i % 2 ? pause() : sched_yield();
    }
    nap(i / 4);
    kill(child, signals[i % 3]);
    show_exit(child);
  }
}

BEHAVIOUR(vfork_holds_the_parent) {
  start();
  SHOW(system("exit 3") >> 8);
  FILE* output = popen("echo piped", "r");
  char line[16];
  fputs(fgets(line, sizeof line, output), stdout);
  SHOW(pclose(output));
}

BEHAVIOUR(a_storm_of_signals_and_forks) {
  handle(SIGCHLD, SA_RESTART);
  handle(SIGUSR1, SA_RESTART);
  int sum = 0;
  for (int i = 0; i < 60; ++i) {
    LATER(i % 5, for (int k = 0; k < 10; ++k) kill(getppid(), SIGUSR1); _exit(i));
  }
  for (int status = 0; wait(&status) > 0;) sum += WEXITSTATUS(status);
  SHOW(sum);
}

BEHAVIOUR(a_fifo_opens_when_both_sides_come) {
  mkfifo("fifo", 0600);
  char text[8];
  LATER(30, write(open("fifo", O_WRONLY), "abc", 3));
  start();
  const int in = open("fifo", O_RDONLY);
  took("opening to read", 30);
  SHOW(read(in, text, 8));
  SHOW(read(in, text, 8));
  close(in);
  SHOW(open("fifo", O_WRONLY | O_NONBLOCK));
  LATER(30, read(open("fifo", O_RDONLY), text, 8));
  TOOK(30, write(open("fifo", O_WRONLY), "de", 2));
}

BEHAVIOUR(large_writers_share_a_pipe) {
  int ends[2];
  pipe(ends);
  static char bytes[4 << 20];
  for (int i = 1; i <= 2; ++i) {
    LATER(0, memset(bytes, i, sizeof bytes); _exit(write(ends[1], bytes, sizeof bytes) != sizeof bytes));
  }
  close(ends[1]);
  long sum = 0;
  for (ssize_t size; (size = read(ends[0], bytes, 5000)) > 0;) {
    while (size > 0) sum += bytes[--size];
  }
  SHOW(sum);
  show_exit(-1);
  show_exit(-1);
}

BEHAVIOUR(an_ignored_signal_cuts_nothing_short) {
  int ends[2];
  pipe(ends);
  static char bytes[1 << 20];
  LATER(10, );
  LATER(50, close(ends[1]); while (read(ends[0], bytes, sizeof bytes) > 0){});
  SHOW(write(ends[1], bytes, sizeof bytes));
  close(ends[1]);
  LATER(10, );
  TOOK(40, poll(NULL, 0, 40));
  LATER(10, );
  TOOK(40, epoll_wait(epoll_create1(0), &(struct epoll_event){0}, 1, 40));
}

BEHAVIOUR(a_handler_decides_whether_a_call_restarts) {
  int ends[2];
  pipe(ends);
  handle(SIGALRM, 0);
  alarm_in(200);
  TOOK(200, read(ends[0], &(char){0}, 1));
  static char bytes[1 << 20];
  alarm_in(200);
  TOOK(200, write(ends[1], bytes, sizeof bytes));
  read(ends[0], bytes, sizeof bytes);
  handle(SIGALRM, SA_RESTART);
  alarm_in(20);
  LATER(50, write(ends[1], "x", 1));
  TOOK(50, read(ends[0], bytes, 9));
}

BEHAVIOUR(a_broken_pipe_raises_its_signal) {
  int ends[2];
  pipe(ends);
  static char bytes[1 << 20];
  close(ends[0]);
  handle(SIGPIPE, 0);
  SHOW(write(ends[1], bytes, 1));
  SHOW(write(ends[1], bytes, sizeof bytes));
  SHOW(handled);
}

BEHAVIOUR(rdtsc_keeps_a_blocked_handler) {
  handle(SIGSEGV, 0);
  sigset_t set;
  sigfillset(&set);
  sigprocmask(SIG_BLOCK, &set, NULL);
  const uint64_t before = __rdtsc();
  nap(20);
  // Old processors, such as the one that QEMU emulates, lack rdtscp.
  unsigned features[4] = {0};
  __get_cpuid(0x80000001, &features[0], &features[1], &features[2], &features[3]);
  const uint64_t after = features[3] >> 27 & 1 ? __rdtscp(&(unsigned){0}) : __rdtsc();
  left("the cycles at 2 GHz", (double)(after - before) / 2e6, 20);
  sigset_t was;
  sigprocmask(SIG_UNBLOCK, &set, &was);
  SHOW(sigismember(&was, SIGSEGV));
  raise(SIGSEGV);
  SHOW(handled);
}

BEHAVIOUR(an_undumpable_process_has_the_time) {
  prctl(PR_SET_DUMPABLE, 0);
  int ends[2];
  pipe(ends);
  LATER(20, write(ends[1], "x", 1));
  TOOK(20, read(ends[0], &(char){0}, 1));
}

BEHAVIOUR(file_locks_wait_for_their_holder) {
  const int fd = open("lock", O_CREAT | O_RDWR, 0600);
  int told[2];
  pipe(told);
  struct flock whole = {.l_type = F_WRLCK};
  LATER(0, const int own = open("lock", O_RDWR); flock(own, LOCK_EX); fcntl(fd, F_SETLK, &whole);
        write(told[1], "x", 1); nap(30); flock(own, LOCK_UN); nap(20));
  read(told[0], &(char){0}, 1);
  TOOK(30, flock(fd, LOCK_EX));
  TOOK(20, fcntl(fd, F_SETLKW, &whole));
}

static void* die_holding(void* mutex) {
  pthread_mutex_lock(mutex);
  nap(300);
  return NULL;
}

BEHAVIOUR(a_robust_lock_outlives_its_owner) {
  for (int inherits = 0; inherits < 2; ++inherits) {
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    pthread_mutexattr_setprotocol(&kind, inherits ? PTHREAD_PRIO_INHERIT : PTHREAD_PRIO_NONE);
    pthread_mutex_t* mutex = shared_page();
    pthread_mutex_init(mutex, &kind);
    pthread_t thread;
    pthread_create(&thread, NULL, die_holding, mutex);
    nap(200);
    TOOK(100, pthread_mutex_lock(mutex));
    TOOK(0, pthread_join(thread, NULL));
  }
}

BEHAVIOUR(epolls_nested_to_the_limit) {
  int ends[2];
  pipe(ends);
  int inner = ends[0];
  for (int depth = 0; depth < 5; ++depth) {
    const int outer = epoll_create1(0);
    if (epoll_ctl(outer, EPOLL_CTL_ADD, inner, &(struct epoll_event){EPOLLIN}) == 0) inner = outer;
  }
  LATER(30, write(ends[1], "x", 1));
  TOOK(30, epoll_wait(inner, &(struct epoll_event){0}, 1, -1));
}

static void* await_epoll(void* epoll) {
  return epoll_wait(*(int*)epoll, &(struct epoll_event){0}, 1, -1) == 1 ? epoll : NULL;
}

// The kernel lets a file be in at most 500 epolls that are themselves watched.
BEHAVIOUR(a_pipe_in_hundreds_of_epolls) {
  enum { kThreads = 520 };
  static int epolls[kThreads];
  static pthread_t threads[kThreads];
  int ends[2];
  pipe(ends);
  for (int i = 0; i < kThreads; ++i) {
    epolls[i] = epoll_create1(0);
    epoll_ctl(epolls[i], EPOLL_CTL_ADD, ends[0], &(struct epoll_event){EPOLLIN});
  }
  for (int i = 0; i < kThreads; ++i) pthread_create(&threads[i], NULL, await_epoll, &epolls[i]);
  nap(50);
  write(ends[1], "x", 1);
  int woken = 0;
  for (int i = 0; i < kThreads; ++i) {
    void* result = NULL;
    pthread_join(threads[i], &result);
    woken += result != NULL;
  }
  SHOW(woken);
}

BEHAVIOUR(signals_in_a_namespace_of_the_guests_own) {
  SHOW(unshare(CLONE_NEWPID));
  LATER(0, const pid_t inner = fork(); if (inner == 0) pause(); nap(20); kill(inner, SIGTERM);
        show_exit(inner));
  start();
  show_exit(-1);
  took("the inner kill", 20);
}

BEHAVIOUR(long_reads_of_devices_are_whole) {
  static char bytes[128 << 20];
  SHOW(read(open("/dev/zero", O_RDONLY), bytes, sizeof bytes));
  SHOW(read(open("/dev/urandom", O_RDONLY), bytes, 1 << 20));
}

static int shared_word;
static int wait_for_word(void* unused) {
  (void)unused;
  while (__atomic_load_n(&shared_word, __ATOMIC_SEQ_CST) == 0)
    syscall(SYS_futex, &shared_word, FUTEX_WAIT_PRIVATE, 0, NULL);
  return 7;
}

BEHAVIOUR(a_private_futex_reaches_a_process_with_the_same_memory) {
  static char stack[1 << 16] __attribute__((aligned(16)));
  const pid_t child = clone(wait_for_word, stack + sizeof stack, CLONE_VM | SIGCHLD, NULL);
  nap(20);
  __atomic_store_n(&shared_word, 1, __ATOMIC_SEQ_CST);
  syscall(SYS_futex, &shared_word, FUTEX_WAKE_PRIVATE, 1);
  show_exit(child);
}

enum { kCrowd = 250 };
static pthread_barrier_t crowd_barrier;

static void* meet_twice(void* unused) {
  pthread_barrier_wait(&crowd_barrier);
  pthread_barrier_wait(&crowd_barrier);
  close(-1);
  return unused;
}

BEHAVIOUR(waits_end_as_usual_among_many_threads) {
  pthread_t threads[kCrowd];
  pthread_barrier_init(&crowd_barrier, NULL, kCrowd + 1);
  sigset_t alarms;
  sigemptyset(&alarms);
  sigaddset(&alarms, SIGALRM);
  pthread_sigmask(SIG_BLOCK, &alarms, NULL);
  for (int i = 0; i < kCrowd; ++i) pthread_create(&threads[i], NULL, meet_twice, NULL);
  pthread_sigmask(SIG_UNBLOCK, &alarms, NULL);
  pthread_barrier_wait(&crowd_barrier);
  nap(20);
  int ends[2];
  char byte = 0;
  tcp_pair(ends);
  handle(SIGALRM, 0);
  struct timespec rest = span(5000);
  alarm_in(20);
  TOOK(20, nanosleep(&rest, &rest));
  left("the sleep", (double)rest.tv_sec * 1e3 + (double)rest.tv_nsec / 1e6, 4980);
  handle(SIGALRM, SA_RESTART);
  alarm_in(10);
  LATER(30, write(ends[1], "x", 1));
  TOOK(30, read(ends[0], &byte, 1));
  SHOW(byte);
  TOOK(10, poll(&(struct pollfd){ends[0], POLLIN, 0}, 1, 10));
  pthread_barrier_wait(&crowd_barrier);
  for (int i = 0; i < kCrowd; ++i) pthread_join(threads[i], NULL);
}

// Spins until a child sets the word, in one of the two ways in which another process can.
static void spin_on(volatile int* word, int is_shared) {
  const struct iovec one = {&(int){1}, sizeof(int)};
  const struct iovec there = {(void*)word, sizeof(int)};
  LATER(20, is_shared ? (void)(*word = 1) : (void)process_vm_writev(getppid(), &one, 1, &there, 1, 0));
  while (*word == 0) sched_yield();
  show_exit(-1);
}

BEHAVIOUR(a_spinning_process_sees_each_kind_of_foreign_write) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  void* shared = shared_page();
  int* page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  spin_on(page, 0);
  spin_on(mremap(shared, 4096, 4096, MREMAP_MAYMOVE | MREMAP_FIXED, page), 1);
}
