// Usage: phold SITES HOSTS MESSAGES STEPS SECONDS. PHOLD over UDP, on the hosts n1.s1 to nHOSTS.sSITES.
// Each starts with MESSAGES. For each that it gets it computes STEPS, holds it for a random time of 1 ms on
// average, and sends it to a random host. Prints how many it got, and a hash of their order and times.
#define _GNU_SOURCE  // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#include <math.h>
#include <netdb.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>

enum { kMost = 4096, kBillion = 1000000000 };

static struct addrinfo* hosts[kMost];
/// When each message that is held leaves, the latest first.
static int64_t due[kMost];
static int held;
static unsigned short seed[3];

static int64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * kBillion + time.tv_nsec;
}

static void hold(int64_t from) {
  if (held == kMost) exit(1);
  const int64_t until = from + (int64_t)(-1e6 * log1p(-erand48(seed)));
  int place = held++;
  for (; place > 0 && due[place - 1] < until; --place) due[place] = due[place - 1];
  due[place] = until;
}

static struct addrinfo* find(const char* name) {
  const struct addrinfo wanted = {.ai_flags = AI_PASSIVE, .ai_family = AF_INET, .ai_socktype = SOCK_DGRAM};
  struct addrinfo* found = NULL;
  if (getaddrinfo(name, "7000", &wanted, &found) != 0) exit(1);
  return found;
}

int main(int words, char** word) {
  if (words != 6 || getrandom(seed, sizeof seed, 0) < 0) return 2;
  const long per_site = strtol(word[2], NULL, 10);
  const long count = strtol(word[1], NULL, 10) * per_site;
  const long steps = strtol(word[4], NULL, 10);
  if (count < 1 || count > kMost) return 2;
  for (long i = 0; i < count; ++i) {
    char* name = NULL;
    if (asprintf(&name, "n%ld.s%ld", i % per_site + 1, i / per_site + 1) < 0) return 1;
    hosts[i] = find(name);
    free(name);
  }
  const struct addrinfo* own = find(NULL);
  struct pollfd door = {socket(AF_INET, SOCK_DGRAM, 0), POLLIN, 0};
  if (bind(door.fd, own->ai_addr, own->ai_addrlen) < 0) return 1;

  // All hosts listen by the next whole second.
  const int64_t start = (now() / kBillion + 1) * kBillion;
  const int64_t end = start + (int64_t)(strtod(word[5], NULL) * kBillion);
  for (long left = strtol(word[3], NULL, 10); left > 0; --left) hold(start);
  uint64_t hash = 0;
  long got = 0;
  for (int64_t time = now(); time < end; time = now()) {
    const int64_t wait = (held > 0 ? due[held - 1] : end) - time;
    const struct timespec patience = {wait / kBillion, wait % kBillion};
    uint64_t message = 0;
    if (wait <= 0) {
      const struct addrinfo* to = hosts[nrand48(seed) % count];
      if (!to || sendto(door.fd, &hash, sizeof hash, 0, to->ai_addr, to->ai_addrlen) < 0) return 1;
      --held;
    } else if (ppoll(&door, 1, &patience, NULL) > 0 && recv(door.fd, &message, sizeof message, 0) > 0) {
      hash ^= message + (uint64_t)time;
      for (long step = 0; step <= steps; ++step) hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15;
      hold(now());
      ++got;
    }
  }
  printf("%ld %016lx\n", got, hash);
  return 0;
}
