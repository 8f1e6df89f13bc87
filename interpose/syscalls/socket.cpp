// Making, naming, connecting and configuring sockets. Unix sockets, and some of netlink, are the kernel's.
#include <fmt/format.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/netlink.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include "interpose/fs/host_files.h"
#include "interpose/fs/permissions.h"
#include "interpose/net/datagram_socket.h"
#include "interpose/net/host_sockets.h"
#include "interpose/net/packet_socket.h"
#include "interpose/net/stream_socket.h"
#include "interpose/netlink/netlink_socket.h"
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

MessageSocket* message_socket(Call& call) {
  return dynamic_cast<MessageSocket*>(call.file(call.integer(0)).stand_in.get());
}

/// Null for a descriptor that is the kernel's own.
Socket* stand_in_socket(Call& call) {
  StandIn* stand_in = call.file(call.integer(0)).stand_in.get();
  auto* socket = dynamic_cast<Socket*>(stand_in);
  if (stand_in && !socket) throw CallError{message_socket(call) ? EOPNOTSUPP : ENOTSOCK};
  return socket;
}

StreamSocket& as_stream(Socket& socket) {
  if (socket.kind().type != SOCK_STREAM) throw CallError{EOPNOTSUPP};
  return static_cast<StreamSocket&>(socket);
}

GuestSpan span_at(const Call& call, std::size_t index) {
  return {call.pointer<char>(index), static_cast<socklen_t>(call.word(index + 1))};
}

/// As much of it as any address or option has.
std::string bytes_at(const Call& call, GuestSpan span) {
  std::string bytes(std::min<std::size_t>(span.size, sizeof(group_source_req)), '\0');
  call.memory().read_bytes(span.start, bytes);
  return bytes;
}

std::string option_value(const Call& call, OptionName option) {
  std::string value = bytes_at(call, span_at(call, 3));
  if (option != SocketFilter::kAttach) return value;
  if (value.size() != sizeof(sock_fprog)) throw CallError{EINVAL};
  const auto program = header_at<sock_fprog>(value, 0);
  value.resize(program.len * sizeof(sock_filter));
  call.memory().read_bytes(GuestPtr<char>{reinterpret_cast<std::uintptr_t>(program.filter)}, value);
  return value;
}

std::optional<Socket::Kind> supported_kind(int family, int type, int protocol) {
  // With one path, Multipath TCP is plain TCP.
  if (type == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP || protocol == IPPROTO_MPTCP))
    return {{family, type, IPPROTO_TCP}};
  if (type == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP)) return {{family, type, IPPROTO_UDP}};
  const bool is_ping = type == SOCK_DGRAM && protocol == icmp_protocol(family == AF_INET);
  if (is_ping || (type == SOCK_RAW && protocol > 0 && protocol <= IPPROTO_RAW))
    return {{family, type, protocol}};
  return std::nullopt;
}

std::shared_ptr<Socket> make_socket(HostSockets& sockets, const Socket::Kind& kind) {
  if (kind.type == SOCK_STREAM) return std::make_shared<StreamSocket>(sockets, kind);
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

// A Unix socket that is bound to no name gets an abstract one of five hexadecimal digits, which the kernel
// would draw at random. Returns false if the call is left to the kernel.
bool autobind(Call& call) {
  constexpr unsigned kNames = 1 << 20;
  if (call.integer(2) != sizeof(sa_family_t) || call.read<sa_family_t>(1) != AF_UNIX) return false;
  const int socket = call.file(call.integer(0)).fd();
  const std::uint64_t first = stable_hash(bytes_of(call.now()));
  for (unsigned tried = 0; tried < kNames; ++tried) {
    sockaddr_un name{.sun_family = AF_UNIX};
    const char* end = fmt::format_to(&name.sun_path[1], "{:05x}", (first + tried) % kNames);
    const auto size = static_cast<socklen_t>(end - reinterpret_cast<const char*>(&name));
    if (::bind(socket, reinterpret_cast<const sockaddr*>(&name), size) == 0) return true;
    if (errno != EADDRINUSE) break;
  }
  return false;
}

}  // namespace

Outcome socket(Call& call, HostSockets& sockets, netlink::HostNetlink& netlink) {
  const int flags = call.integer(1) & (SOCK_NONBLOCK | SOCK_CLOEXEC);
  const Socket::Kind asked{call.integer(0), call.integer(1) & ~flags, call.integer(2)};
  const auto give = [&](const std::shared_ptr<StandIn>& socket) {
    return Outcome::answer(call.give(socket->open(flags & SOCK_NONBLOCK), flags & SOCK_CLOEXEC));
  };
  const auto may_be_raw = [&] { return Identity::of(call, call.thread()).can(CAP_NET_RAW); };
  const bool has_messages = asked.type == SOCK_RAW || asked.type == SOCK_DGRAM;
  if (asked.family == AF_NETLINK && has_messages && netlink::HostNetlink::answers(asked.protocol)) {
    const auto is_root = [](const Call& sending) {
      return Identity::of(sending, sending.thread()).user.effective == 0;
    };
    return give(std::make_shared<netlink::NetlinkSocket>(netlink, asked, is_root));
  }
  if (asked.family == AF_UNIX || asked.family == AF_NETLINK) return Outcome::pass();
  if (asked.family == AF_PACKET) {
    if (!may_be_raw()) return Outcome::fail(EPERM);
    return has_messages ? give(std::make_shared<PacketSocket>(sockets, asked))
                        : Outcome::fail(ESOCKTNOSUPPORT);
  }
  // Some families, such as vsock, would lead out of the host's namespace.
  if (asked.family != AF_INET && asked.family != AF_INET6) return Outcome::fail(EAFNOSUPPORT);
  const auto kind = supported_kind(asked.family, asked.type, asked.protocol);
  if (!kind) return Outcome::fail(refusal_of(asked.type, asked.protocol));
  if (kind->type == SOCK_RAW && !may_be_raw()) return Outcome::fail(EPERM);
  return give(make_socket(sockets, *kind));
}

Outcome bind(Call& call, HostFiles& files) {
  if (MessageSocket* socket = message_socket(call)) {
    socket->bind(call, bytes_at(call, span_at(call, 1)));
    return Outcome::answer(0);
  }
  if (Socket* socket = stand_in_socket(call)) {
    socket->bind(SocketAddress::read(call.memory(), span_at(call, 1)),
                 [&] { return Identity::of(call, call.thread()).can(CAP_NET_BIND_SERVICE); });
    return Outcome::answer(0);
  }
  if (autobind(call)) return Outcome::answer(0);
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
  if (auto* socket = dynamic_cast<netlink::NetlinkSocket*>(file.stand_in.get())) {
    socket->connect(call, bytes_at(call, span_at(call, 1)));
    return Outcome::answer(0);
  }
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
  if (const MessageSocket* socket = message_socket(call)) {
    write_sized(call, call.pointer<char>(1), call.pointer<socklen_t>(2), socket->name());
    return Outcome::answer(0);
  }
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
  const OptionName option{call.integer(1), call.integer(2)};
  if (is_timeout(option)) {
    ++call.host().worker.file_settings_changes;
    return Outcome::pass();
  }
  if (MessageSocket* socket = message_socket(call)) {
    socket->set_option(option, option_value(call, option));
    return Outcome::answer(0);
  }
  Socket* socket = stand_in_socket(call);
  if (!socket && option.level == SOL_SOCKET && (option.name == SO_TIMESTAMP || option.name == SO_TIMESTAMPNS))
    call.host().worker.recorder.not_repeatable(
        "a guest asked for timestamps on a Unix socket, which are real");
  if (!socket) return Outcome::pass();
  if (call.integer(4) < 0) return Outcome::fail(EINVAL);
  const bool is_forced =
      option.level == SOL_SOCKET && (option.name == SO_SNDBUFFORCE || option.name == SO_RCVBUFFORCE);
  if (is_forced && Identity::of(call, call.thread()).user.effective != 0) return Outcome::fail(EPERM);
  socket->set_option(option, option_value(call, option));
  return Outcome::answer(0);
}

Outcome getsockopt(Call& call, ProcessTable& processes) {
  MessageSocket* messages = message_socket(call);
  Socket* socket = messages ? nullptr : stand_in_socket(call);
  const OptionName option{call.integer(1), call.integer(2)};
  if (!socket && !messages && option == OptionName{SOL_SOCKET, SO_PEERCRED} &&
      call.host().worker.settings.keeps_ids) {
    return afterwards([&](Call& done, long) { correct_peer_ids(done, processes); });
  }
  if ((!socket && !messages) || is_timeout(option)) return Outcome::pass();
  const std::string value =
      socket ? socket->get_option(option, call.file(call.integer(0)))
             : messages->get_option(option, bytes_at(call, {call.pointer<char>(3), call.read<socklen_t>(4)}));
  write_sized(call, call.pointer<char>(3), call.pointer<socklen_t>(4),
              value.substr(0, call.read<socklen_t>(4)));
  return Outcome::answer(0);
}

}  // namespace vgrid::calls
