// Small programs of one behaviour each. Each prints what it sees, and must print the same on Linux itself
// and on a virtual host. `behave` lists them, and `behave NAME` runs one.
#pragma once

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

void add_behaviour(const char* name, void (*run)(void));
#define BEHAVIOUR(name)                                                                     \
  static void name(void);                                                                   \
  __attribute__((constructor)) static void add_##name(void) { add_behaviour(#name, name); } \
  static void name(void)

// Prints a value, or the errno that goes with -1.
long show(const char* what, long result);
#define SHOW(expression) show(#expression, (long)(expression))

// Starts a stopwatch. On a virtual host, TOOK complains unless `ms` have passed since, to within 1 ms.
// A busy machine can be late by any amount, so on Linux itself only the results count.
void start(void);
void took(const char* what, double ms);
#define TOOK(ms, expression) (start(), SHOW(expression), took(#expression, ms))
// The same for a time that a call reports.
void left(const char* what, double found_ms, double ms);

double now_ms(clockid_t clock);
struct timespec span(long ms);
struct timespec from_now(clockid_t clock, long ms);
void nap(long ms);
void* shared_page(void);

// Counts a signal's deliveries in `handled`.
extern volatile sig_atomic_t handled;
void handle(int signal, int flags);
void alarm_in(long ms);
// Runs the statement in a child process, after a pause.
#define LATER(ms, statement) \
  if (fork() == 0) {         \
    nap(ms);                 \
    statement;               \
    _exit(0);                \
  }
void show_exit(pid_t child);

struct sockaddr_in loopback(int port);
int listener(int backlog, int* port);
int connect_to(int fd, int port);
// Two ends of a TCP connection.
void tcp_pair(int ends[2]);
int set_option(int fd, int level, int name, int value);
int get_option(int fd, int level, int name);
// Waits up to 10 s for `events`, and returns what poll says.
int await(int fd, short events);
