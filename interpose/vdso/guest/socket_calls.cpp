// The worker never ends a turn in here, so the ring does not change under a call.
#include "interpose/vdso/guest/socket_calls.h"

#include <poll.h>
#include <sys/socket.h>

#include <optional>

#include "interpose/vdso/guest/unseen_calls.h"

/// Returns false where the kernel would give EFAULT.
extern "C" [[gnu::visibility("hidden")]] bool try_copy(void* to, const void* from, std::size_t size);

namespace vgrid::fast {
namespace {

using Use = SocketRing::Use;

constexpr std::size_t kMostParts = 16;

template <class Type>
Type* pointer(std::uint64_t argument) {
  return reinterpret_cast<Type*>(argument);
}

/// The arguments of a call of the read or write families.
struct Message {
  std::array<iovec, kMostParts> parts;
  std::size_t part_count;
  std::size_t size;
  void* address;
  socklen_t address_size;
  /// Where a receiver is told the size of the sender's address.
  socklen_t* told_size;
  msghdr* header;

  bool read(const RawCall& call);
  bool read_parts(const iovec* first, std::size_t count);
};

bool Message::read_parts(const iovec* first, std::size_t count) {
  if (count > kMostParts || !try_copy(parts.data(), first, count * sizeof(iovec))) return false;
  part_count = count;
  for (std::size_t i = 0; i < count; ++i) {
    if (parts[i].iov_len > INT32_MAX) return false;
    size += parts[i].iov_len;
  }
  return size > 0;
}

bool Message::read(const RawCall& call) {
  const auto has_plain_flags = [](int flags) { return (flags & ~(MSG_DONTWAIT | MSG_NOSIGNAL)) == 0; };
  const auto& words = call.arguments;
  size = address_size = 0;
  address = told_size = nullptr;
  header = nullptr;
  if (call.number == SYS_readv || call.number == SYS_writev)
    return read_parts(pointer<iovec>(words[1]), words[2]);
  if (call.number == SYS_recvmsg || call.number == SYS_sendmsg) {
    msghdr given;
    header = pointer<msghdr>(words[1]);
    if (!has_plain_flags(static_cast<int>(words[2])) || !try_copy(&given, header, sizeof given) ||
        (call.number == SYS_sendmsg && given.msg_controllen > 0))
      return false;
    address = given.msg_name;
    address_size = given.msg_namelen;
    told_size = &header->msg_namelen;
    return read_parts(given.msg_iov, given.msg_iovlen);
  }
  if (call.number == SYS_recvfrom || call.number == SYS_sendto) {
    if (!has_plain_flags(static_cast<int>(words[3]))) return false;
    address = pointer<void>(words[4]);
    address_size = words[5];
    told_size = pointer<socklen_t>(words[5]);
    if (call.number == SYS_recvfrom && address && !try_copy(&address_size, told_size, sizeof address_size))
      return false;
  }
  const iovec whole{pointer<void>(words[1]), words[2]};
  return read_parts(&whole, 1);
}

bool is_known_destination(const SocketRing& ring, const SocketRing::Socket& socket, std::uint64_t key) {
  for (std::uint32_t i = socket.destinations.next; i < socket.destinations.end; ++i) {
    if (ring.destinations[i] == key) return true;
  }
  return false;
}

long send(SocketRing& ring, SocketRing::Socket& socket, const Message& message, SocketRing::Entry& entry) {
  entry.offset = ring.bytes_sent;
  entry.address_size = message.address ? message.address_size : 0;
  if (message.size > socket.room || entry.address_size > kLongestAddress ||
      entry.offset + entry.address_size + message.size > ring.sent.size())
    return kMustBeIntercepted;
  char* end = ring.sent.data() + entry.offset;
  if (!try_copy(end, message.address, entry.address_size) ||
      (socket.is_stream ? message.address != nullptr
                        : !is_known_destination(ring, socket, destination_key(end, entry.address_size))))
    return kMustBeIntercepted;
  end += entry.address_size;
  for (std::size_t i = 0; i < message.part_count; end += message.parts[i++].iov_len) {
    if (!try_copy(end, message.parts[i].iov_base, message.parts[i].iov_len)) return kMustBeIntercepted;
  }
  ring.bytes_sent = end - ring.sent.data();
  socket.room -= message.size;
  return static_cast<long>(message.size);
}

long receive_from_stand_in(int descriptor, iovec* parts, std::size_t count) {
  msghdr header{.msg_iov = parts, .msg_iovlen = count};
  const long size = call_unseen(SYS_recvmsg, descriptor, &header, MSG_DONTWAIT);
  return size > 0 ? size : kMustBeIntercepted;
}

long receive_bytes(SocketRing::Socket& socket, Message& message) {
  if (message.address) return kMustBeIntercepted;
  const long size = receive_from_stand_in(socket.descriptor, message.parts.data(), message.part_count);
  if (size > 0) socket.unread -= size < socket.unread ? size : socket.unread;
  return size;
}

long receive_datagram(const SocketRing& ring, SocketRing::Socket& socket, const Message& message) {
  const SocketRing::Datagram& datagram = ring.datagrams[socket.datagrams.next];
  const bool has_room_for_sender =
      message.address_size >= datagram.sender_size && message.address_size <= INT32_MAX;
  if (datagram.size > message.size || (message.address && !has_room_for_sender)) return kMustBeIntercepted;
  for (std::size_t i = 0, done = 0; done < datagram.size; done += message.parts[i++].iov_len) {
    const std::size_t left = datagram.size - done;
    const iovec& part = message.parts[i];
    if (!try_copy(part.iov_base, datagram.data.data() + done, left < part.iov_len ? left : part.iov_len))
      return kMustBeIntercepted;
  }
  if (message.address && !(try_copy(message.address, datagram.sender.data(), datagram.sender_size) &&
                           try_copy(message.told_size, &datagram.sender_size, sizeof(socklen_t))))
    return kMustBeIntercepted;
  // The stand-in holds a byte for each datagram, so that the kernel's poll sees them.
  char byte = 0;
  iovec token{&byte, 1};
  if (receive_from_stand_in(socket.descriptor, &token, 1) < 0) return kMustBeIntercepted;
  ++socket.datagrams.next;
  return datagram.size;
}

bool has_input(const SocketRing::Socket& socket) {
  return socket.unread > 0 || socket.datagrams.next < socket.datagrams.end;
}

long receive(SocketRing& ring, SocketRing::Socket& socket, Message& message) {
  const long size =
      socket.is_stream ? receive_bytes(socket, message) : receive_datagram(ring, socket, message);
  if (size >= 0 && message.header) {
    const std::size_t none = 0;
    try_copy(&message.header->msg_controllen, &none, sizeof(std::size_t));
    try_copy(&message.header->msg_flags, &none, sizeof(int));
  }
  return size;
}

long poll(const RawCall& call) {
  const auto& words = call.arguments;
  const long ready =
      call_unseen(call.number, words[0], pointer<void>(words[1]), call.number == SYS_poll ? 0 : words[2]);
  return ready > 0 ? ready : kMustBeIntercepted;
}

std::optional<Use> use_of(long number) {
  if (number == SYS_poll || number == SYS_epoll_wait) return Use::poll;
  if (number == SYS_write || number == SYS_writev || number == SYS_sendto || number == SYS_sendmsg)
    return Use::send;
  return number == SYS_pread64 ? std::nullopt : std::optional(Use::receive);
}

/// The first socket that the call could succeed on, or else `socket_count`.
std::uint32_t find_socket(const SocketRing& ring, Use use, int descriptor) {
  std::uint32_t i = 0;
  for (; i < ring.socket_count; ++i) {
    const SocketRing::Socket& socket = ring.sockets[i];
    const bool is_meant = use == Use::poll ? ring.may_poll : socket.descriptor == descriptor;
    if (is_meant && (use == Use::send ? socket.room > 0 : has_input(socket))) break;
  }
  return i;
}

/// The CPU time that the turn will have been charged up to here.
long time_in_turn(const Page& shared) {
  if (shared.is_fixed) return shared.ring.charged + shared.ring.charges[0].call;
  const long used = used_cpu_time(shared.readings * shared.reading_cost - shared.ring.trap_cost);
  if (used < 0) return INT64_MAX;
  // The call must not come before the last reading of the clock. `used` can be less than it was then, as the
  // worker takes off an estimate of its overhead whenever it has disturbed the guest.
  const long read = shared.deadline == 0 ? 0 : shared.latest - shared.start;
  const long used_when_read = static_cast<long>(static_cast<__int128>(read) * shared.rate >> 32);
  return (used > used_when_read ? used : used_when_read) + kLeastStep;
}

}  // namespace

long try_socket_call(const RawCall& call) {
  Page& shared = page();
  SocketRing& ring = shared.ring;
  const auto use = use_of(call.number);
  if (!use || ring.entry_count >= SocketRing::kMostCalls) return kMustBeIntercepted;
  SocketRing::Entry& entry = ring.entries[ring.entry_count];
  entry.socket = find_socket(ring, *use, static_cast<int>(call.arguments[0]));
  Message message;
  if (entry.socket == ring.socket_count || (use != Use::poll && !message.read(call)))
    return kMustBeIntercepted;

  entry.time = time_in_turn(shared);
  SocketRing::Socket& socket = ring.sockets[entry.socket];
  entry.result = entry.time >= (use == Use::send ? ring.sends_until : ring.looks_until) ? kMustBeIntercepted
                 : use == Use::send    ? send(ring, socket, message, entry)
                 : use == Use::receive ? receive(ring, socket, message)
                                       : poll(call);
  const auto kind = static_cast<std::size_t>(*use);
  const bool is_done = entry.result != kMustBeIntercepted;
  const std::uint64_t bytes = is_done && socket.is_stream ? entry.result : 0;
  const long overhead = ring.overheads[is_done ? kind : static_cast<std::size_t>(Use::clock)].of(bytes);
  const long charge = is_done ? ring.charges[kind].of(entry.result) : 0;
  ring.overhead += overhead;
  ring.charged += charge;
  shared.cpu_at_start += overhead - charge;
  if (!is_done) return kMustBeIntercepted;
  try_copy(&entry.call, &call, sizeof call);
  entry.use = *use;
  ++ring.entry_count;
  if (ring.is_traced) notified_call(SYS_clock_getres, CLOCK_MONOTONIC, nullptr);
  return entry.result;
}

}  // namespace vgrid::fast
