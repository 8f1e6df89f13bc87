// Times requests and replies on several TCP connections at once.
//
//   exchange                                              the server
//   exchange SERVER ALGORITHM FLOWS REQUEST REPLY ROUNDS  prints the seconds from the first connect to the
//   last byte
//
// A request starts with the two sizes, so it has at least 16 bytes. Both ends set TCP_NODELAY. Otherwise,
// whether Nagle's algorithm holds back the end of a message is a race between the writer and its own network
// card.
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { kMostFlows = 64 };

struct Sizes {
  long request;
  long reply;
};

// What is left to do of one round.
struct Flow {
  long to_write;
  long to_read;
  long rounds;
  struct Sizes sizes;
};

static char block[1 << 17];
static struct pollfd polls[kMostFlows + 1];
static struct Flow flows[kMostFlows + 1];

static long need(long result, const char* what) {
  if (result >= 0) return result;
  perror(what);
  exit(1);
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int tcp_socket(int flags) {
  const int fd = socket(AF_INET, SOCK_STREAM | flags, 0);
  need(setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "TCP_NODELAY");
  return fd;
}

static size_t piece(long left) { return left < (long)sizeof block ? (size_t)left : sizeof block; }

// Writes or reads once. Returns whether the peer is still there.
static int step(int i) {
  struct Flow* flow = &flows[i];
  if (polls[i].events == POLLOUT) {
    *(struct Sizes*)block = flow->sizes;
    flow->to_write -= need(write(polls[i].fd, block, piece(flow->to_write)), "write");
    return 1;
  }
  const long size = need(read(polls[i].fd, block, sizeof block), "read");
  if (flow->to_read == 0 && size > 0) {
    flow->sizes = *(struct Sizes*)block;
    flow->to_read = flow->sizes.request;
  }
  flow->to_read -= size;
  return size > 0;
}

static void serve(int listener) {
  polls[0] = (struct pollfd){listener, POLLIN, 0};
  for (int count = 1;;) {
    need(poll(polls, count, -1), "poll");
    for (int i = count - 1; i > 0; --i) {
      if (!polls[i].revents) continue;
      const int was_reading = polls[i].events == POLLIN;
      if (!step(i)) {
        close(polls[i].fd);
        polls[i] = polls[--count];
        flows[i] = flows[count];
        continue;
      }
      if (was_reading && flows[i].to_read == 0) flows[i].to_write = flows[i].sizes.reply;
      polls[i].events = flows[i].to_write > 0 ? POLLOUT : POLLIN;
    }
    if (!polls[0].revents || count > kMostFlows) continue;
    polls[count] = (struct pollfd){(int)need(accept(listener, NULL, NULL), "accept"), POLLIN, 0};
    fcntl(polls[count].fd, F_SETFL, O_NONBLOCK);
    flows[count++] = (struct Flow){0};
  }
}

static void call(const struct addrinfo* server, const char* algorithm, int count, struct Sizes sizes,
                 long rounds) {
  const double start = now();
  for (int i = 0; i < count; ++i) {
    polls[i] = (struct pollfd){tcp_socket(SOCK_NONBLOCK), POLLOUT, 0};
    need(setsockopt(polls[i].fd, IPPROTO_TCP, TCP_CONGESTION, algorithm, strlen(algorithm)), algorithm);
    flows[i] = (struct Flow){sizes.request, sizes.reply, rounds, sizes};
    // A failure shows at the first write.
    (void)connect(polls[i].fd, server->ai_addr, server->ai_addrlen);
  }
  for (int open = count; open > 0;) {
    need(poll(polls, count, -1), "poll");
    for (int i = 0; i < count; ++i) {
      if (!polls[i].revents) continue;
      if (!step(i)) exit(1);
      if (flows[i].to_read == 0)
        flows[i] = (struct Flow){sizes.request, sizes.reply, flows[i].rounds - 1, sizes};
      polls[i].events = flows[i].to_write > 0 ? POLLOUT : POLLIN;
      if (flows[i].rounds > 0) continue;
      polls[i].fd = -1;
      --open;
    }
  }
  printf("%.6f\n", now() - start);
}

int main(int words, char** word) {
  const struct addrinfo wanted = {.ai_flags = AI_PASSIVE, .ai_family = AF_INET, .ai_socktype = SOCK_STREAM};
  struct addrinfo* found = NULL;
  if (getaddrinfo(words > 1 ? word[1] : NULL, "7000", &wanted, &found) != 0) return 1;
  memset(block, 1, sizeof block);
  if (words == 1) {
    const int listener = tcp_socket(0);
    need(bind(listener, found->ai_addr, found->ai_addrlen), "bind");
    need(listen(listener, kMostFlows), "listen");
    serve(listener);
  }
  long numbers[4];
  if (words != 7) return 2;
  for (int i = 0; i < 4; ++i) numbers[i] = strtol(word[3 + i], NULL, 10);
  if (numbers[0] > kMostFlows) return 2;
  call(found, word[2], (int)numbers[0], (struct Sizes){numbers[1], numbers[2]}, numbers[3]);
  return 0;
}
