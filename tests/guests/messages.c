// Usage: messages HOW. Uses sockets so often that the fast path takes the calls over, and prints what it saw.
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kRounds = 1000, kBurst = 4, kWarm = 100 };

static int bound(int type, struct sockaddr_in* address) {
  *address = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int end = socket(AF_INET, type, 0);
  if (bind(end, (struct sockaddr*)address, sizeof *address) < 0) exit(1);
  getsockname(end, (struct sockaddr*)address, &(socklen_t){sizeof *address});
  return end;
}

static void connect_pair(int ends[2]) {
  struct sockaddr_in address;
  const int listener = bound(SOCK_STREAM, &address);
  ends[0] = socket(AF_INET, SOCK_STREAM, 0);
  if (listen(listener, 1) < 0 || connect(ends[0], (struct sockaddr*)&address, sizeof address) < 0) exit(1);
  ends[1] = accept(listener, NULL, NULL);
  for (int i = 0; i < 2; ++i) setsockopt(ends[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static void warm_up(const int ends[2]) {
  for (char round = 0, echo = 0; round < (char)kWarm; ++round) {
    if (write(ends[0], &round, 1) != 1 || read(ends[1], &echo, 1) != 1) exit(1);
  }
}

/// Bursts of datagrams, by all the calls that carry an address. Prints how many came wrong.
static void datagrams(void) {
  struct sockaddr_in from;
  struct sockaddr_in to;
  const int sender = bound(SOCK_DGRAM, &from);
  const int receiver = bound(SOCK_DGRAM, &to);
  long wrong = 0;
  for (int round = 0; round < kRounds; ++round) {
    for (int i = 0; i < kBurst; ++i) {
      struct iovec parts[] = {{&round, sizeof round}, {&i, sizeof i}};
      const int whole[] = {round, i};
      wrong +=
          sizeof whole != (i % 2 ? sendto(sender, whole, sizeof whole, 0, (struct sockaddr*)&to, sizeof to)
                                 : sendmsg(sender, &(struct msghdr){&to, sizeof to, parts, 2}, 0));
    }
    usleep(100);
    for (int i = 0; i < kBurst; ++i) {
      struct pollfd wanted[] = {{sender, POLLIN}, {receiver, POLLIN}};
      wrong += poll(wanted, 2, 1000) != 1 || wanted[0].revents || wanted[1].revents != POLLIN;
      int got[3] = {0};
      struct sockaddr_storage source;
      struct iovec parts[] = {{got, 1}, {(char*)got + 1, sizeof got - 1}};
      struct msghdr header = {&source, sizeof source, parts, 2, .msg_flags = i % 2 ? 0 : -1};
      const long size = i % 2 ? recvfrom(receiver, got, sizeof got, 0, header.msg_name, &header.msg_namelen)
                              : recvmsg(receiver, &header, 0);
      wrong += size != 2 * sizeof(int) || got[0] != round || got[1] != i || header.msg_flags != 0 ||
               header.msg_namelen != sizeof from || memcmp(&source, &from, sizeof from) != 0;
    }
  }
  printf("%ld wrong, %d left\n", wrong, poll(&(struct pollfd){receiver, POLLIN}, 1, 1));
}

static void* serve(void* end) {
  const int socket = *(int*)end;
  const int epoll = epoll_create1(0);
  epoll_ctl(epoll, EPOLL_CTL_ADD, socket, &(struct epoll_event){.events = EPOLLIN});
  for (struct epoll_event event; epoll_wait(epoll, &event, 1, -1) == 1;) {
    short halves[2];
    struct iovec parts[] = {{halves, sizeof(short)}, {halves + 1, sizeof(short)}};
    if (readv(socket, parts, 2) != sizeof halves || writev(socket, parts, 2) != sizeof halves) break;
  }
  return NULL;
}

/// A thread that answers bursts of requests from an epoll.
static void server(void) {
  int ends[2];
  connect_pair(ends);
  pthread_t thread;
  pthread_create(&thread, NULL, serve, ends + 1);
  long wrong = 0;
  for (int round = 0; round < kRounds; ++round) {
    const int requests[kBurst] = {round, round + 1, round + 2, round + 3};
    write(ends[0], requests, sizeof requests);
    usleep(200);
    for (int i = 0, answer = 0; i < kBurst; ++i)
      wrong += read(ends[0], &answer, sizeof answer) != sizeof answer || answer != requests[i];
  }
  shutdown(ends[0], SHUT_WR);
  pthread_join(thread, NULL);
  printf("%ld wrong\n", wrong);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int next_number;

static void* write_numbers(void* end) {
  const int file = memfd_create("number", 0);
  for (int round = 0; round < kRounds; ++round) {
    pthread_mutex_lock(&lock);
    const int number = next_number++;
    if (number % 7 != 0) {
      write(*(int*)end, &number, sizeof number);
    } else if (pwrite(file, &number, sizeof number, 4L * number) > 0) {
      sendfile(*(int*)end, file, &(off_t){4L * number}, sizeof number);
    }
    pthread_mutex_unlock(&lock);
  }
  return NULL;
}

/// Two threads write to one socket under a lock, which gives their bytes an order.
static void order(void) {
  int ends[2];
  connect_pair(ends);
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(threads + i, NULL, write_numbers, ends);
  long wrong = 0;
  for (int expected = 0, number = 0; expected < 2 * kRounds; ++expected)
    wrong += recv(ends[1], &number, sizeof number, MSG_WAITALL) != sizeof number || number != expected;
  printf("%ld wrong\n", wrong);
}

static void show(long result) { printf("%ld %s\n", result, result < 0 ? strerror(errno) : ""); }

/// Calls that must still fail, each after many like it that did not.
static void failures(void) {
  int ends[2];
  connect_pair(ends);
  warm_up(ends);
  void* forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  show(write(ends[0], forbidden, 1));
  signal(SIGPIPE, SIG_IGN);
  shutdown(ends[0], SHUT_WR);
  show(write(ends[0], "x", 1));

  struct sockaddr_in to;
  const int end = bound(SOCK_DGRAM, &to);
  char bytes[8];
  for (int round = 0; round < kWarm; ++round) {
    sendto(end, "datagram", 8, 0, (struct sockaddr*)&to, sizeof to);
    if (round > 2) recv(end, bytes, sizeof bytes, 0);
  }
  show(recv(end, bytes, 3, 0));
  show(recv(end, forbidden, sizeof bytes, 0));
  show(sendto(end, "x", 1, 0, forbidden, sizeof to));
  show(send(end, "x", 1, 0));
  to.sin_port = 0;
  show(sendto(end, "x", 1, 0, (struct sockaddr*)&to, sizeof to));
}

/// What a process has written just before it crashes still arrives.
static void crash(void) {
  int ends[2];
  connect_pair(ends);
  if (fork() == 0) {
    warm_up(ends);
    write(ends[0], "last words", 10);
    __builtin_trap();
  }
  close(ends[0]);
  wait(NULL);
  char words[16] = "";
  show(recv(ends[1], words, sizeof words - 1, MSG_WAITALL));
  puts(words);
}

int main(int words, char** word) {
  const struct {
    const char* name;
    void (*show)(void);
  } ways[] = {{"datagrams", datagrams},
              {"server", server},
              {"order", order},
              {"failures", failures},
              {"crash", crash}};
  for (size_t i = 0; words == 2 && i < sizeof ways / sizeof *ways; ++i) {
    if (strcmp(word[1], ways[i].name) == 0) ways[i].show();
  }
  return words == 2 ? 0 : 2;
}
