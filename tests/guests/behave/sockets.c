// TCP and UDP on loopback.
#include <net/if.h>
#include <netinet/tcp.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "behave.h"

static char bytes[8 << 20];

static int unused_port(void) {
  int port = 0;
  close(listener(1, &port));
  return port;
}

static long drain(int fd) {
  long total = 0;
  for (ssize_t size; (size = read(fd, bytes, sizeof bytes)) > 0;) total += size;
  return total;
}

static int udp_socket(int* port) {
  const int fd = socket(AF_INET, SOCK_DGRAM, 0);
  struct sockaddr_in address = loopback(0);
  if (bind(fd, &address, sizeof address)) abort();
  getsockname(fd, &address, &(socklen_t){sizeof address});
  *port = ntohs(address.sin_port);
  return fd;
}

BEHAVIOUR(a_fresh_socket) {
  const int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  SHOW(fcntl(fd, F_GETFD));
  SHOW(get_option(fd, SOL_SOCKET, SO_DOMAIN));
  SHOW(get_option(fd, SOL_SOCKET, SO_PROTOCOL));
  SHOW(await(fd, POLLIN | POLLOUT));
  SHOW(read(fd, bytes, 1));
  SHOW(send(fd, bytes, 1, MSG_NOSIGNAL));
  SHOW(getpeername(fd, &(struct sockaddr_in){0}, &(socklen_t){16}));
  SHOW(shutdown(fd, SHUT_WR));
  SHOW(accept(fd, NULL, NULL));
}

BEHAVIOUR(options_are_kept_and_checked) {
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  const int options[][3] = {
      {SOL_SOCKET, SO_REUSEADDR, 5}, {SOL_SOCKET, SO_KEEPALIVE, 1}, {SOL_SOCKET, SO_SNDBUF, 50000},
      {SOL_SOCKET, SO_RCVBUF, 1},    {SOL_TCP, TCP_NODELAY, 1},     {SOL_TCP, TCP_CORK, 1},
      {SOL_TCP, TCP_KEEPIDLE, 9},    {SOL_TCP, TCP_KEEPINTVL, 0},   {SOL_TCP, TCP_KEEPCNT, 3},
      {SOL_IP, IP_TOS, 16},          {SOL_IP, IP_TTL, 300},         {SOL_IPV6, IPV6_V6ONLY, 1}};
  for (size_t i = 0; i < sizeof options / sizeof *options; ++i) {
    SHOW(set_option(fd, options[i][0], options[i][1], options[i][2]));
    SHOW(get_option(fd, options[i][0], options[i][1]));
  }
  socklen_t size = 16;
  SHOW(getsockopt(fd, SOL_IP, IP_OPTIONS, bytes, &size) + size);
  size = 16;
  SHOW(getsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, bytes, &size) + size);
}

BEHAVIOUR(ports_have_one_listener) {
  int port = 0;
  const int first = listener(1, &port);
  const int second = socket(AF_INET, SOCK_STREAM, 0);
  struct sockaddr_in address = loopback(port);
  set_option(second, SOL_SOCKET, SO_REUSEADDR, 1);
  SHOW(bind(second, &address, sizeof address));
  close(first);
  SHOW(bind(second, &address, sizeof address));
  SHOW(bind(second, &address, sizeof address));
}

BEHAVIOUR(a_refused_connection_can_be_tried_again) {
  const int port = unused_port();
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  TOOK(0, connect_to(fd, port));
  const int door = socket(AF_INET, SOCK_STREAM, 0);
  const struct sockaddr_in address = loopback(port);
  SHOW(bind(door, &address, sizeof address));
  listen(door, 1);
  SHOW(connect_to(fd, port));
  SHOW(connect_to(fd, port));
  SHOW(write(fd, "abc", 3));
  SHOW(read(accept(door, NULL, NULL), bytes, 9));
}

BEHAVIOUR(connecting_without_blocking) {
  int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  const int epoll = epoll_create1(0);
  SHOW(connect_to(fd, unused_port()));
  epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLOUT});
  struct epoll_event event;
  epoll_wait(epoll, &event, 1, -1);
  SHOW(event.events);
  SHOW(get_option(fd, SOL_SOCKET, SO_ERROR));
  SHOW(get_option(fd, SOL_SOCKET, SO_ERROR));
  int port = 0;
  const int door = listener(1, &port);
  fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  SHOW(connect_to(fd, port));
  SHOW(await(fd, POLLIN | POLLOUT));
  SHOW(await(door, POLLIN | POLLOUT));
  SHOW(connect_to(fd, port));
  SHOW(connect_to(fd, port));
  SHOW(read(fd, bytes, 1));
}

BEHAVIOUR(half_close) {
  int ends[2];
  tcp_pair(ends);
  write(ends[0], "ask", 3);
  SHOW(shutdown(ends[0], SHUT_WR));
  SHOW(send(ends[0], "x", 1, MSG_NOSIGNAL));
  SHOW(drain(ends[1]));
  SHOW(await(ends[1], POLLIN | POLLRDHUP));
  LATER(0, write(ends[1], bytes, sizeof bytes));
  close(ends[1]);
  SHOW(drain(ends[0]));
}

BEHAVIOUR(closing_with_unread_data_resets) {
  int ends[2];
  tcp_pair(ends);
  const int epoll = epoll_create1(0);
  epoll_ctl(epoll, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){0});
  write(ends[0], "unread", 6);
  await(ends[1], POLLIN);
  close(ends[1]);
  struct epoll_event event;
  epoll_wait(epoll, &event, 1, -1);
  SHOW(event.events);
  SHOW(read(ends[0], bytes, 1));
  SHOW(read(ends[0], bytes, 1));
  SHOW(send(ends[0], bytes, 1, MSG_NOSIGNAL));
}

BEHAVIOUR(writing_to_a_closed_peer) {
  int ends[2];
  tcp_pair(ends);
  handle(SIGPIPE, 0);
  close(ends[1]);
  SHOW(read(ends[0], bytes, 1));
  SHOW(write(ends[0], bytes, 1));
  SHOW(await(ends[0], 0));
  SHOW(write(ends[0], bytes, 1));
  SHOW(handled);
}

BEHAVIOUR(lingering) {
  int ends[2];
  tcp_pair(ends);
  setsockopt(ends[0], SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
  close(ends[0]);
  SHOW(read(ends[1], bytes, 1));
  tcp_pair(ends);
  setsockopt(ends[0], SOL_SOCKET, SO_LINGER, &(struct linger){1, 1}, sizeof(struct linger));
  long sent = 0;
  for (ssize_t size; (size = send(ends[0], bytes, sizeof bytes, MSG_DONTWAIT)) > 0;) sent += size;
  TOOK(1000, close(ends[0]));
  SHOW(drain(ends[1]) == sent);
}

BEHAVIOUR(a_full_window_opens_again) {
  for (int size = 2048; size <= 1 << 17; size *= 8) {
    int ends[2];
    tcp_pair(ends);
    set_option(ends[0], SOL_SOCKET, SO_SNDBUF, size);
    LATER(0, write(ends[0], bytes, 2 << 20));
    close(ends[0]);
    nap(100);
    SHOW(drain(ends[1]));
  }
}

BEHAVIOUR(peeking_and_waiting_for_all) {
  int ends[2];
  tcp_pair(ends);
  set_option(ends[0], SOL_TCP, TCP_NODELAY, 1);
  write(ends[0], "abc", 3);
  SHOW(recv(ends[1], bytes, 9, MSG_PEEK));
  int unread = 0;
  ioctl(ends[1], FIONREAD, &unread);
  SHOW(unread);
  LATER(20, write(ends[0], "de", 2); nap(20); write(ends[0], bytes, 3 << 20));
  close(ends[0]);
  TOOK(20, recv(ends[1], bytes, 5, MSG_PEEK | MSG_WAITALL));
  SHOW(recv(ends[1], bytes, 2 << 20, MSG_WAITALL));
  SHOW(recv(ends[1], bytes, 2 << 20, MSG_WAITALL));
}

BEHAVIOUR(a_socket_passes_to_another_process) {
  int channel[2];
  socketpair(AF_UNIX, SOCK_STREAM, 0, channel);
  union {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
  } control = {{CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
  struct msghdr message = {NULL, 0, &(struct iovec){bytes, 1 << 20}, 1, &control, sizeof control};
  int* passed = (int*)CMSG_DATA(&control.header);
  LATER(20, (void)recvmsg(channel[1], &message, 0); close(channel[0]); drain(channel[1]); dup2(*passed, 1);
        execl("/bin/echo", "echo", get_option(1, SOL_SOCKET, SO_DOMAIN) == AF_INET ? "over tcp" : "wrong",
              NULL));
  int ends[2];
  tcp_pair(ends);
  *passed = ends[0];
  SHOW(sendmsg(channel[0], &message, 0));
  close(channel[0]);
  close(ends[0]);
  SHOW(drain(ends[1]));
}

BEHAVIOUR(sendfile_and_splice) {
  const int file = open("data", O_CREAT | O_RDWR, 0600);
  write(file, bytes, 3 << 20);
  int ends[2];
  tcp_pair(ends);
  off_t offset = 5;
  LATER(0, SHOW(sendfile(ends[0], file, &offset, 4 << 20)); SHOW(offset));
  close(ends[0]);
  int buffer[2];
  pipe(buffer);
  const int copy = open("copy", O_CREAT | O_WRONLY, 0600);
  long moved = 0;
  for (ssize_t size; (size = splice(ends[1], NULL, buffer[1], NULL, 1 << 20, 0)) > 0;) {
    moved += splice(buffer[0], NULL, copy, NULL, size, 0);
  }
  wait(NULL);
  SHOW(moved);
}

BEHAVIOUR(a_full_backlog_makes_callers_wait) {
  int port = 0;
  const int door = listener(1, &port);
  for (int i = 0; i < 2; ++i) SHOW(connect_to(socket(AF_INET, SOCK_STREAM, 0), port));
  LATER(300, accept(door, NULL, NULL));
  // The SYN is dropped, and sent again after a second.
  TOOK(1000, connect_to(socket(AF_INET, SOCK_STREAM, 0), port));
}

BEHAVIOUR(edge_triggered_epoll) {
  int ends[2];
  tcp_pair(ends);
  set_option(ends[0], SOL_TCP, TCP_NODELAY, 1);
  const int epoll = epoll_create1(0);
  struct epoll_event event = {EPOLLIN | EPOLLRDHUP | EPOLLET};
  epoll_ctl(epoll, EPOLL_CTL_ADD, ends[1], &event);
  for (int i = 0; i < 2; ++i) {
    write(ends[0], "x", 1);
    SHOW(epoll_wait(epoll, &event, 1, -1));
    SHOW(epoll_wait(epoll, &event, 1, 20));
  }
  close(ends[0]);
  epoll_wait(epoll, &event, 1, -1);
  SHOW(event.events);
}

BEHAVIOUR(an_ipv6_socket_takes_ipv4_peers) {
  for (int only = 0; only < 2; ++only) {
    const int door = socket(AF_INET6, SOCK_STREAM, 0);
    set_option(door, SOL_IPV6, IPV6_V6ONLY, only);
    struct sockaddr_in6 address = {.sin6_family = AF_INET6, .sin6_flowinfo = 7};
    SHOW(bind(door, &address, sizeof address));
    listen(door, 5);
    getsockname(door, &address, &(socklen_t){sizeof address});
    const int reached = SHOW(connect_to(socket(AF_INET, SOCK_STREAM, 0), ntohs(address.sin6_port))) == 0;
    const struct sockaddr_in any = {AF_INET, address.sin6_port};
    SHOW(bind(socket(AF_INET, SOCK_STREAM, 0), &any, sizeof any));
    address.sin6_addr = in6addr_loopback;
    SHOW(connect(socket(AF_INET6, SOCK_STREAM, 0), &address, sizeof address));
    for (int i = 0; i <= reached; ++i) {
      accept(door, &address, &(socklen_t){sizeof address});
      puts(inet_ntop(AF_INET6, &address.sin6_addr, bytes, 99));
    }
  }
}

BEHAVIOUR(connecting_to_no_address_reaches_loopback) {
  int port = 0;
  listener(1, &port);
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  struct sockaddr_in address = {AF_INET, htons(port)};
  SHOW(connect(fd, &address, sizeof address));
  getpeername(fd, &address, &(socklen_t){sizeof address});
  puts(inet_ntoa(address.sin_addr));
  struct tcp_info info;
  getsockopt(fd, SOL_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
  SHOW(info.tcpi_state);
  struct ifreq interface = {{"lo"}};
  SHOW(ioctl(fd, SIOCGIFADDR, &interface));
  puts(inet_ntoa(((struct sockaddr_in*)&interface.ifr_addr)->sin_addr));
}

BEHAVIOUR(datagrams_keep_their_bounds) {
  int port = 0;
  const int in = udp_socket(&port);
  const int out = socket(AF_INET, SOCK_DGRAM, 0);
  SHOW(write(out, bytes, 1));
  connect_to(out, port);
  SHOW(write(out, bytes, 65508));
  const int sizes[] = {10, 0, 65507, 10};
  for (int i = 0; i < 4; ++i) SHOW(write(out, bytes, sizes[i]));
  SHOW(recv(in, bytes, 4, MSG_PEEK | MSG_TRUNC));
  struct sockaddr_in sender;
  struct msghdr message = {&sender, sizeof sender, &(struct iovec){bytes, 4}, 1};
  SHOW(recvmsg(in, &message, 0));
  SHOW(message.msg_flags);
  puts(inet_ntoa(sender.sin_addr));
  for (int i = 0; i < 3; ++i) SHOW(read(in, bytes, sizeof bytes));
  SHOW(recv(in, bytes, 1, MSG_DONTWAIT));
  SHOW(poll(&(struct pollfd){in, POLLIN, 0}, 1, 0));
}

BEHAVIOUR(connected_udp_learns_of_a_closed_port) {
  int port = 0;
  close(udp_socket(&port));
  const int fd = socket(AF_INET, SOCK_DGRAM, 0);
  connect_to(fd, port);
  SHOW(write(fd, "x", 1));
  SHOW(await(fd, 0));
  SHOW(read(fd, bytes, 1));
  SHOW(recv(fd, bytes, 1, MSG_DONTWAIT));
  SHOW(connect(fd, &(struct sockaddr){AF_UNSPEC}, sizeof(struct sockaddr)));
  SHOW(write(fd, "x", 1));
}

BEHAVIOUR(a_failed_read_leaves_the_bytes) {
  int port = 0;
  const int door = listener(1, &port);
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  connect_to(fd, port);
  write(accept(door, NULL, NULL), "hello", 5);
  SHOW(await(fd, POLLIN));
  SHOW(syscall(SYS_read, fd, 8, 5));
  SHOW(recv(fd, bytes, 5, MSG_DONTWAIT));
}

BEHAVIOUR(many_short_connections) {
  int port = 0;
  const int door = listener(8, &port);
  long total = 0;
  for (int i = 0; i < 1500; ++i) {
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    connect_to(fd, port);
    write(fd, bytes, i);
    close(fd);
    const int served = accept(door, NULL, NULL);
    total += drain(served);
    close(served);
  }
  SHOW(total);
}
