// all_to_all BYTES START: every host sends that much to every other at once, START seconds from now.
// The hosts are n1, n2 and so on. Each prints how long it took until it had received everything.
#define _GNU_SOURCE
#include <err.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum { kPort = 7000 };

static char buffer[1 << 20];

static int number_in(const char* variable) {
  const char* text = getenv(variable);
  if (!text) errx(1, "%s is not set", variable);
  return atoi(text);
}

static int connect_to(int rank) {
  char name[16];
  snprintf(name, sizeof name, "n%d", rank + 1);
  const struct hostent* host = gethostbyname(name);
  if (!host) errx(1, "%s is unknown", name);
  const struct sockaddr_in address = {AF_INET, htons(kPort), *(const struct in_addr*)host->h_addr, {0}};
  const int peer = socket(AF_INET, SOCK_STREAM, 0);
  if (connect(peer, (const struct sockaddr*)&address, sizeof address) != 0) err(1, "connect");
  return peer;
}

struct Peer {
  int socket;
  long unsent;
  long unread;
};

static void watch(int poller, int operation, struct Peer* peer) {
  // One wake-up for each peer is enough.
  const int awaited = (int)peer->unread;
  setsockopt(peer->socket, SOL_SOCKET, SO_RCVLOWAT, &awaited, sizeof awaited);
  struct epoll_event event = {(peer->unsent ? EPOLLOUT : 0) | (peer->unread ? EPOLLIN : 0), {.ptr = peer}};
  if (epoll_ctl(poller, operation, peer->socket, &event) != 0) err(1, "epoll_ctl");
}

static void exchange(struct Peer* peers, int count) {
  const int poller = epoll_create1(0);
  for (int i = 0; i < count; ++i) watch(poller, EPOLL_CTL_ADD, &peers[i]);
  while (count > 0) {
    struct epoll_event event;
    if (epoll_wait(poller, &event, 1, -1) != 1) err(1, "epoll_wait");
    struct Peer* peer = event.data.ptr;
    long* left = event.events & EPOLLOUT ? &peer->unsent : &peer->unread;
    const size_t most = *left < (long)sizeof buffer ? (size_t)*left : sizeof buffer;
    const ssize_t moved = left == &peer->unsent ? send(peer->socket, buffer, most, MSG_DONTWAIT)
                                                : recv(peer->socket, buffer, most, MSG_DONTWAIT);
    if (moved <= 0) err(1, "the exchange broke off");
    if ((*left -= moved) > 0) continue;
    const int is_done = peer->unsent + peer->unread == 0;
    watch(poller, is_done ? EPOLL_CTL_DEL : EPOLL_CTL_MOD, peer);
    count -= is_done;
  }
}

int main(int count, char** words) {
  if (count != 3) errx(2, "usage: all_to_all BYTES START");
  const time_t began = time(NULL);
  const int rank = number_in("VGRID_RANK");
  const int size = number_in("VGRID_SIZE");
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const struct sockaddr_in own = {AF_INET, htons(kPort), {INADDR_ANY}, {0}};
  if (bind(listener, (const struct sockaddr*)&own, sizeof own) != 0 || listen(listener, size) != 0)
    err(1, "listen");
  sleep(1);
  struct Peer* peers = calloc(size, sizeof *peers);
  for (int i = 0; i < size - 1; ++i)
    peers[i] = (struct Peer){i < rank ? connect_to(i) : accept(listener, NULL, NULL), atol(words[1]),
                             atol(words[1])};

  const struct timespec start = {began + atoi(words[2]), 0};
  clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &start, NULL);
  exchange(peers, size - 1);
  struct timespec end;
  clock_gettime(CLOCK_REALTIME, &end);
  printf("%f\n", (double)(end.tv_sec - start.tv_sec) + 1e-9 * (double)end.tv_nsec);
  free(peers);
  return 0;
}
