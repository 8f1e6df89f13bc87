// Usage: bounce [SERVER]. Bounces one byte over TCP between two programs that never sleep. The client prints
// the seconds that it takes one way.
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { kRounds = 3000 };

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int take_byte(int peer) {
  char byte = 0;
  struct pollfd request = {peer, POLLIN, 0};
  while (poll(&request, 1, 0) == 0) {
  }
  return read(peer, &byte, 1) == 1;
}

int main(int words, char** word) {
  const struct addrinfo wanted = {.ai_flags = AI_PASSIVE, .ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  struct addrinfo* address = NULL;
  int peer = socket(AF_INET, SOCK_STREAM, 0);
  if (getaddrinfo(words > 1 ? word[1] : NULL, "7000", &wanted, &address) != 0) return 1;
  if (words == 1) {
    if (bind(peer, address->ai_addr, address->ai_addrlen) < 0 || listen(peer, 1) < 0) return 1;
    peer = accept(peer, NULL, NULL);
    while (take_byte(peer) && write(peer, "", 1) == 1) {
    }
    return pause();
  }
  if (connect(peer, address->ai_addr, address->ai_addrlen) < 0) return 1;
  const double start = now();
  for (int round = 0; round < kRounds; ++round) {
    if (write(peer, "", 1) != 1 || !take_byte(peer)) return 1;
  }
  printf("seconds=%.9f\n", (now() - start) / (2 * kRounds));
  return 0;
}
