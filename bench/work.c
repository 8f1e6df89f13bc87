// Usage: work HOW COUNT [SERVER]. The work of bench/run's rows. `echo` and `drain` serve `ping` and `send`.
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static char block[1 << 17];
static const char* how;

static int is(const char* name) { return strcmp(how, name) == 0; }

static void need(int holds) {
  if (!holds) exit(1);
}

static int open_connection(const char* server) {
  const struct addrinfo wanted = {.ai_flags = AI_PASSIVE, .ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  struct addrinfo* found = NULL;
  need(getaddrinfo(server, "7000", &wanted, &found) == 0);
  const int own = socket(AF_INET, SOCK_STREAM, 0);
  if (server) {
    while (connect(own, found->ai_addr, found->ai_addrlen) < 0) usleep(1000);
    return own;
  }
  need(bind(own, found->ai_addr, found->ai_addrlen) == 0 && listen(own, 1) == 0);
  return accept(own, NULL, NULL);
}

static void use_network(long count, const char* server) {
  const int peer = open_connection(server);
  if (is("echo")) {
    while (read(peer, block, 64) == 64) need(write(peer, block, 64) == 64);
  } else if (is("drain")) {
    while (read(peer, block, sizeof block) > 0) continue;
  } else if (is("ping")) {
    for (; count > 0; --count) need(write(peer, block, 64) == 64 && read(peer, block, 64) == 64);
  } else {
    for (; count > 0; count -= sizeof block) need(write(peer, block, sizeof block) == sizeof block);
    need(shutdown(peer, SHUT_WR) == 0 && read(peer, block, 1) == 0);
  }
}

// Each of the hosts h1 to h64 starts with 4 datagrams, and passes each that it gets to a random host. It ends
// after `count` of them, or when none comes any more.
static void pass_datagrams(long count) {
  enum { kHosts = 64, kFirstDatagrams = 4 };
  struct addrinfo* hosts[kHosts];
  char name[64];
  for (int i = 0; i < kHosts; ++i) {
    need(snprintf(name, sizeof name, "h%d", i + 1) > 0);
    need(getaddrinfo(name, "7000", &(struct addrinfo){.ai_family = AF_INET}, &hosts[i]) == 0);
  }
  const int own = socket(AF_INET, SOCK_DGRAM, 0);
  const struct sockaddr_in any = {.sin_family = AF_INET, .sin_port = htons(7000)};
  need(bind(own, (const struct sockaddr*)&any, sizeof any) == 0 && gethostname(name, sizeof name) == 0);
  unsigned seed = (unsigned)strtol(name + 1, NULL, 10);
  sleep(1);
  long passed = 0;
  for (struct timespec time; passed < count; ++passed) {
    clock_gettime(CLOCK_MONOTONIC, &time);
    if (passed >= kFirstDatagrams && poll(&(struct pollfd){own, POLLIN, 0}, 1, 100) <= 0) break;
    need(passed < kFirstDatagrams || recv(own, block, 64, 0) == 64);
    const struct addrinfo* next = hosts[rand_r(&seed) % kHosts];
    need(sendto(own, block, 64, 0, next->ai_addr, next->ai_addrlen) == 64);
  }
  printf("%ld\n", passed);
}

int main(int words, char** word) {
  need(words >= 3);
  how = word[1];
  long count = atol(word[2]);
  if (is("clock") || is("cpu-clock")) {
    const clockid_t clock = is("clock") ? CLOCK_MONOTONIC : CLOCK_THREAD_CPUTIME_ID;
    for (struct timespec time; count > 0; --count) clock_gettime(clock, &time);
  } else if (is("pipe")) {
    int ends[2];
    need(pipe(ends) == 0);
    for (; count > 0; --count)
      need(write(ends[1], block, 1024) == 1024 && read(ends[0], block, 1024) == 1024);
  } else if (is("file")) {
    const int file = open("/usr/bin/bash", O_RDONLY);
    for (; count > 0; --count) {
      if (read(file, block, 1024) < 1024) need(lseek(file, 0, SEEK_SET) == 0);
    }
  } else if (is("compute")) {
    for (unsigned long state = 3; count > 0; --count) __asm__ volatile("imul %0, %0" : "+r"(state));
  } else if (is("spawn")) {
    char* const arguments[] = {"/bin/true", NULL};
    for (pid_t child = 0; count > 0; --count)
      need(posix_spawn(&child, arguments[0], NULL, NULL, arguments, arguments + 1) == 0 &&
           wait(NULL) == child);
  } else if (is("datagrams")) {
    pass_datagrams(count);
  } else {
    use_network(count, word[3]);
  }
  return 0;
}
