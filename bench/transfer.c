// Usage: transfer [SERVER BYTES]. Sends bytes over TCP, or takes them. The receiver prints its clock and its
// count at the start, ten times a second, and at the end. The sender prints how many segments it repeated.
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static char block[1 << 17];

static int take(int door) {
  const int peer = accept(door, NULL, NULL);
  // To wake for each segment would take most of a run's real time.
  setsockopt(peer, SOL_SOCKET, SO_RCVLOWAT, &(int){32768}, sizeof(int));
  time_t reported = 0;
  for (long count = 0, size = -1;; count += size) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const time_t tenths = 10 * now.tv_sec + now.tv_nsec / 100000000;
    if (size == 0 || tenths > reported) printf("%ld.%09ld %ld\n", now.tv_sec % 86400, now.tv_nsec, count);
    fflush(stdout);
    reported = tenths;
    if (size == 0) return 0;
    size = read(peer, block, sizeof block);
    if (size < 0) return 1;
  }
}

int main(int words, char** word) {
  const struct addrinfo wanted = {.ai_flags = AI_PASSIVE, .ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  struct addrinfo* found = NULL;
  if (getaddrinfo(words > 2 ? word[1] : NULL, "7000", &wanted, &found) != 0) return 1;
  const int own = socket(AF_INET, SOCK_STREAM, 0);
  if (words <= 2) return bind(own, found->ai_addr, found->ai_addrlen) < 0 || listen(own, 1) < 0 || take(own);
  if (connect(own, found->ai_addr, found->ai_addrlen) < 0) return 1;
  for (long left = strtol(word[2], NULL, 10), size = 0; left > 0; left -= size) {
    size = write(own, block, left < (long)sizeof block ? (size_t)left : sizeof block);
    if (size < 0) return 1;
  }
  struct tcp_info about;
  socklen_t size = sizeof about;
  if (shutdown(own, SHUT_WR) < 0) return 1;
  if (read(own, block, 1) != 0) return 1;
  if (getsockopt(own, IPPROTO_TCP, TCP_INFO, &about, &size) < 0) return 1;
  printf("%u\n", about.tcpi_total_retrans);
  return 0;
}
