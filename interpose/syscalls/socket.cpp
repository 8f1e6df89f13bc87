// Making, naming, connecting and configuring sockets. Unix and netlink sockets are the kernel's.
#include <linux/capability.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "interpose/fs/host_files.h"
#include "interpose/fs/permissions.h"
#include "interpose/net/datagram_socket.h"
#include "interpose/net/host_sockets.h"
#include "interpose/net/raw_socket.h"
#include "interpose/net/stream_socket.h"
#include "interpose/syscalls/file_changes.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/syscalls/other_threads.h"
#include "interpose/task/blocking.h"
#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"
#include "interpose/task/thread.h"
#include "interpose/task/transfer.h"

namespace vgrid::calls {
namespace {

/// Null for a descriptor that is the kernel's own.
Socket* stand_in_socket(Call& call) {
  StandIn* stand_in = call.file(call.integer(0)).stand_in.get();
  auto* socket = dynamic_cast<Socket*>(stand_in);
  if (stand_in && !socket) throw CallError{ENOTSOCK};
  return socket;
}

StreamSocket& as_stream(Socket& socket) {
  if (socket.kind().type != SOCK_STREAM) throw CallError{EOPNOTSUPP};
  return static_cast<StreamSocket&>(socket);
}

GuestSpan span_at(const Call& call, std::size_t index) {
  return {call.pointer<char>(index), static_cast<socklen_t>(call.word(index + 1))};
}

std::optional<Socket::Kind> supported_kind(int family, int type, int protocol) {
  // With one path, Multipath TCP is plain TCP.
  if (type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP))
    return {{family, type, IPPROTO_TCP}};
  if (type == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP)) return {{family, type, IPPROTO_UDP}};
  const bool is_ping = type == SOCK_DGRAM && protocol == IPPROTO_ICMP;
  if (family == AF_INET && (is_ping || (type == SOCK_RAW && protocol > 0 && protocol <= IPPROTO_RAW)))
    return {{family, type, protocol}};
  return std::nullopt;
}

std::shared_ptr<Socket> make_socket(HostSockets& sockets, const Socket::Kind& kind) {
  if (kind.type == SOCK_STREAM) return std::make_shared<StreamSocket>(sockets, kind);
  if (kind.type == SOCK_RAW && kind.protocol != IPPROTO_ICMP)
    return std::make_shared<RawSocket>(sockets, kind);
  return std::make_shared<DatagramSocket>(sockets, kind);
}

int refusal_of(int type, int protocol) {
  if (type < 0 || type > SOCK_PACKET || protocol < 0 || protocol >= IPPROTO_MAX) return EINVAL;
  return type == SOCK_STREAM || type == SOCK_DGRAM || type == SOCK_RAW ? EPROTONOSUPPORT : ESOCKTNOSUPPORT;
}

// The kernel keeps these on the pair, where the handlers that wait find them.
bool is_timeout(OptionName option) {
  return option.level == SOL_SOCKET && (option.name == SO_RCVTIMEO || option.name == SO_SNDTIMEO);
}

/// The file of a Unix socket's address, if it has one.
std::optional<GuestPath> unix_path(Call& call) {
  const GuestSpan span = span_at(call, 1);
  sockaddr_un address{};
  call.memory().read_bytes(span.start,
                           {reinterpret_cast<char*>(&address), std::min(span.size, sizeof address - 1)});
  if (address.sun_family != AF_UNIX || address.sun_path[0] == '\0') return std::nullopt;
  return GuestPath(call, AT_FDCWD, address.sun_path);
}

void correct_peer_ids(Call& call, ProcessTable& processes) {
  if (call.read<socklen_t>(4) != sizeof(ucred)) return;
  auto peer = call.read<ucred>(3);
  const Thread* thread = processes.find_thread(peer.pid);
  if (!thread) return;
  peer.uid = thread->credentials.user.effective;
  peer.gid = thread->credentials.group.effective;
  call.memory().write(call.pointer<ucred>(3), peer);
}

}  // namespace

Outcome socket(Call& call, HostSockets& sockets) {
  const int family = call.integer(0);
  if (family == AF_NETLINK && call.integer(2) == NETLINK_SOCK_DIAG)
    call.host().worker.recorder.not_repeatable("a guest listed the kernel's sockets, as `ss` does");
  if (family == AF_UNIX || family == AF_NETLINK) return Outcome::pass();
  // Some families, such as vsock, would lead out of the host's namespace.
  if (family != AF_INET && family != AF_INET6) return Outcome::fail(EAFNOSUPPORT);
  const int flags = call.integer(1) & (SOCK_NONBLOCK | SOCK_CLOEXEC);
  const auto kind = supported_kind(family, call.integer(1) & ~flags, call.integer(2));
  if (!kind) return Outcome::fail(refusal_of(call.integer(1) & ~flags, call.integer(2)));
  if (kind->type == SOCK_RAW && !Identity::of(call, call.thread()).can(CAP_NET_RAW))
    return Outcome::fail(EPERM);
  const auto socket = make_socket(sockets, *kind);
  return Outcome::answer(call.give(socket->open(flags & SOCK_NONBLOCK), flags & SOCK_CLOEXEC));
}

Outcome bind(Call& call, HostFiles& files) {
  if (Socket* socket = stand_in_socket(call)) {
    socket->bind(SocketAddress::read(call.memory(), span_at(call, 1)),
                 [&] { return Identity::of(call, call.thread()).can(CAP_NET_BIND_SERVICE); });
    return Outcome::answer(0);
  }
  const auto path = unix_path(call);
  return path ? create_entry(call, files, *path) : Outcome::pass();
}

Outcome listen(Call& call) {
  Socket* socket = stand_in_socket(call);
  if (!socket) return Outcome::pass();
  as_stream(*socket).listen(call, call.file(call.integer(0)), call.integer(1));
  return Outcome::answer(0);
}

Outcome accept(Call& call) {
  GuestFile& file = call.file(call.integer(0));
  Socket* socket = stand_in_socket(call);
  if (!socket) {
    const bool waits = file.socket_option(SO_ACCEPTCONN) && !poll_now(file.fd(), POLLIN);
    return waits ? wait_for_file(call, file, POLLIN, 0) : Outcome::pass();
  }
  const int flags = call.number() == SYS_accept4 ? call.integer(3) : 0;
  if (flags & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) return Outcome::fail(EINVAL);
  Endpoint peer;
  const long result = as_stream(*socket).accept(call, file, flags, peer);
  if (result == -EAGAIN) return wait_for_file(call, file, POLLIN, 0);
  if (result >= 0 && call.word(1)) {
    write_sized(call, call.pointer<char>(1), call.pointer<socklen_t>(2),
                encode_address(socket->kind().family, peer));
  }
  return Outcome::answer(result);
}

Outcome connect(Call& call, HostFiles& files) {
  GuestFile& file = call.file(call.integer(0));
  if (Socket* socket = stand_in_socket(call)) {
    return socket->connect(call, file, SocketAddress::read(call.memory(), span_at(call, 1)));
  }
  if (const auto path = is_restricted(call) ? unix_path(call) : std::nullopt)
    check_access(call, files, *path, W_OK);
  // A Unix socket blocks while the listener's backlog is full.
  call.end_after(file.timeout(SO_SNDTIMEO));
  return keep_trying({});
}

Outcome shutdown(Call& call) {
  Socket* socket = stand_in_socket(call);
  if (!socket) return Outcome::pass();
  const int how = call.integer(1);
  return how < SHUT_RD || how > SHUT_RDWR ? Outcome::fail(EINVAL) : socket->shut_down(how);
}

Outcome getsockname(Call& call) {
  const Socket* socket = stand_in_socket(call);
  if (!socket) return Outcome::pass();
  write_sized(call, call.pointer<char>(1), call.pointer<socklen_t>(2),
              encode_address(socket->kind().family, socket->local()));
  return Outcome::answer(0);
}

Outcome getpeername(Call& call) {
  const Socket* socket = stand_in_socket(call);
  if (!socket) return Outcome::pass();
  const auto peer = socket->peer();
  if (!peer) return Outcome::fail(ENOTCONN);
  write_sized(call, call.pointer<char>(1), call.pointer<socklen_t>(2),
              encode_address(socket->kind().family, *peer));
  return Outcome::answer(0);
}

Outcome setsockopt(Call& call) {
  Socket* socket = stand_in_socket(call);
  const OptionName option{call.integer(1), call.integer(2)};
  if (!socket && option.level == SOL_SOCKET && (option.name == SO_TIMESTAMP || option.name == SO_TIMESTAMPNS))
    call.host().worker.recorder.not_repeatable(
        "a guest asked for timestamps on a Unix socket, which are real");
  if (!socket || is_timeout(option)) return Outcome::pass();
  if (call.integer(4) < 0) return Outcome::fail(EINVAL);
  const bool is_forced =
      option.level == SOL_SOCKET && (option.name == SO_SNDBUFFORCE || option.name == SO_RCVBUFFORCE);
  if (is_forced && Identity::of(call, call.thread()).user.effective != 0) return Outcome::fail(EPERM);
  std::string value(std::min(call.integer(4), 256), '\0');
  call.memory().read_bytes(call.pointer<char>(3), value);
  socket->set_option(option, value);
  return Outcome::answer(0);
}

Outcome getsockopt(Call& call, ProcessTable& processes) {
  Socket* socket = stand_in_socket(call);
  const OptionName option{call.integer(1), call.integer(2)};
  if (!socket && option == OptionName{SOL_SOCKET, SO_PEERCRED} && call.host().worker.settings.keeps_ids) {
    return afterwards([&](Call& done, long) { correct_peer_ids(done, processes); });
  }
  if (!socket || is_timeout(option)) return Outcome::pass();
  const std::string value = socket->get_option(option, call.file(call.integer(0)));
  write_sized(call, call.pointer<char>(3), call.pointer<socklen_t>(4),
              value.substr(0, call.read<socklen_t>(4)));
  return Outcome::answer(0);
}

}  // namespace vgrid::calls
