// Usage: work HOW COUNT [SERVER]. The work of bench/run's rows. `echo` and `drain` serve `ping` and `send`.
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <spawn.h>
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
  } else {
    use_network(count, word[3]);
  }
  return 0;
}
