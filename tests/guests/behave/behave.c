#include "behave.h"

static struct {
  const char* name;
  void (*run)(void);
} behaviours[128];
static int count;
static double started;
volatile sig_atomic_t handled;

void add_behaviour(const char* name, void (*run)(void)) {
  behaviours[count].name = name;
  behaviours[count++].run = run;
}

long show(const char* what, long result) {
  if (result == -1) {
    printf("%s: %s\n", what, strerrorname_np(errno));
  } else {
    printf("%s: %ld\n", what, result);
  }
  return result;
}

static int is_virtual(void) { return getenv("VGRID_HOST") != NULL; }

double now_ms(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)(now.tv_sec % 100000000) * 1e3 + (double)now.tv_nsec / 1e6;
}

void start(void) { started = now_ms(CLOCK_MONOTONIC); }

void took(const char* what, double ms) {
  const double passed = now_ms(CLOCK_MONOTONIC) - started;
  if (is_virtual() && (passed < ms - 0.2 || passed > ms + 1))
    printf("%s took %.3f ms, not %.0f\n", what, passed, ms);
}

void left(const char* what, double found_ms, double ms) {
  if (is_virtual() && (found_ms < ms - 1 || found_ms > ms + 1))
    printf("%s is %.3f ms, not %.0f\n", what, found_ms, ms);
}

struct timespec span(long ms) {
  return (struct timespec){ms / 1000, ms % 1000 * 1000000};
}

struct timespec from_now(clockid_t clock, long ms) {
  struct timespec time;
  clock_gettime(clock, &time);
  time.tv_nsec += ms * 1000000;
  return (struct timespec){time.tv_sec + time.tv_nsec / 1000000000, time.tv_nsec % 1000000000};
}

void nap(long ms) {
  struct timespec rest = span(ms);
  while (nanosleep(&rest, &rest) < 0) {
  }
}

void* shared_page(void) {
  return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

static void count_signal(int signal) { handled += signal > 0; }

void handle(int signal, int flags) {
  sigaction(signal, &(struct sigaction){.sa_handler = count_signal, .sa_flags = flags}, NULL);
}

void alarm_in(long ms) {
  setitimer(ITIMER_REAL, &(struct itimerval){.it_value = {ms / 1000, ms % 1000 * 1000}}, NULL);
}

void show_exit(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  printf("wait status: %#x\n", status & ~0x80);
}

struct sockaddr_in loopback(int port) {
  return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
}

int listener(int backlog, int* port) {
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  struct sockaddr_in address = loopback(0);
  if (bind(fd, &address, sizeof address) || listen(fd, backlog)) abort();
  getsockname(fd, &address, &(socklen_t){sizeof address});
  *port = ntohs(address.sin_port);
  return fd;
}

int connect_to(int fd, int port) {
  const struct sockaddr_in address = loopback(port);
  return connect(fd, &address, sizeof address);
}

void tcp_pair(int ends[2]) {
  int port = 0;
  const int door = listener(1, &port);
  ends[0] = socket(AF_INET, SOCK_STREAM, 0);
  if (connect_to(ends[0], port)) abort();
  ends[1] = accept(door, NULL, NULL);
  close(door);
}

int set_option(int fd, int level, int name, int value) {
  return setsockopt(fd, level, name, &value, sizeof value);
}

int get_option(int fd, int level, int name) {
  int value = 0;
  return getsockopt(fd, level, name, &value, &(socklen_t){sizeof value}) < 0 ? -1 : value;
}

int await(int fd, short events) {
  struct pollfd request = {fd, events, 0};
  poll(&request, 1, 10000);
  return request.revents;
}

int main(int words, char** word) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  for (int i = 0; i < count; ++i) {
    if (words == 1) puts(behaviours[i].name);
    if (words > 1 && strcmp(word[1], behaviours[i].name) == 0) {
      behaviours[i].run();
      puts("done");
    }
  }
  return 0;
}
