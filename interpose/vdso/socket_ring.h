// The shared memory through which a guest uses its Internet sockets without being intercepted.
//
// Before a turn, the worker lists the process's busiest sockets, with what each has room for and what waits
// in it. The guest takes from that, and logs each call with its time. After the turn, the worker makes each
// call take effect at that time. A call that would wait or fail is intercepted as usual.
#pragma once

#include <array>
#include <cstdint>

namespace vgrid::fast {

/// The size of a `sockaddr_in6`.
constexpr std::size_t kLongestAddress = 28;

/// Stands for a socket address that a datagram is sent to, by FNV-1a. The padding of a `sockaddr_in` is left
/// out, as programs often do not set it.
constexpr std::uint64_t destination_key(const char* address, std::size_t size) {
  constexpr char kInternet = 2;
  const std::size_t used = size >= 16 && address[0] == kInternet ? 8 : size;
  std::uint64_t key = 0xcbf29ce484222325 + size;
  for (std::size_t i = 0; i < used; ++i) key = (key ^ static_cast<unsigned char>(address[i])) * 0x100000001b3;
  return key;
}

/// A system call, in the order in which entries.S saves its registers.
struct RawCall {
  std::array<std::uint64_t, 6> arguments;
  std::int64_t number;
};

/// Times are CPU time in nanoseconds.
struct SocketRing {
  static constexpr std::uint32_t kMostSockets = 16;
  static constexpr std::uint32_t kMostCalls = 16;
  static constexpr std::uint32_t kMostDatagrams = 8;
  static constexpr std::uint32_t kLargestDatagram = 1500;
  static constexpr std::uint32_t kMostDestinations = 512;
  static constexpr std::uint32_t kMostBytesSent = 32768;

  enum class Use : std::uint32_t { send, receive, poll, clock };
  static constexpr std::size_t kUses = 4;

  struct Cost {
    std::int64_t call;
    std::int64_t kib;

    constexpr std::int64_t of(std::uint64_t bytes) const {
      return call + kib * static_cast<std::int64_t>(bytes) / 1024;
    }
  };
  struct Range {
    std::uint32_t next;
    std::uint32_t end;
  };
  struct Socket {
    std::int32_t descriptor;
    bool is_stream;
    /// The bytes that may be sent. A datagram must also go to one of its part of `destinations`.
    std::uint32_t room;
    Range destinations;
    /// What can be received: bytes in a stream's stand-in, or its part of `datagrams`.
    std::uint32_t unread;
    Range datagrams;
  };
  struct Datagram {
    std::uint32_t size;
    std::uint32_t sender_size;
    std::array<char, kLongestAddress> sender;
    std::array<char, kLargestDatagram> data;
  };
  struct Entry {
    RawCall call;
    std::int64_t result;
    /// From the start of the turn.
    std::int64_t time;
    Use use;
    std::uint32_t socket;
    /// For a send: where its destination begins in `sent`. The data follows that.
    std::uint32_t offset;
    std::uint32_t address_size;
  };

  /// Zero between turns.
  std::uint32_t socket_count;
  /// Whether the kernel's `poll` and `epoll_wait` tell the truth about all of the host's sockets.
  bool may_poll;
  /// The guest stops after each call, at one that does nothing, so that the worker can show it.
  bool is_traced;
  /// The part of the overhead at the turn's start that is only spent at its end.
  std::int64_t trap_cost;
  /// How far into the turn a call may send, and may look at what has arrived.
  std::int64_t sends_until;
  std::int64_t looks_until;
  /// Under `cpu: fixed`: the virtual time until which the clock may be read after a call, or zero.
  std::int64_t clock_deadline;
  /// By `Use`: what a call is charged, and what it takes here that it would not on Linux.
  std::array<Cost, kUses> charges;
  std::array<Cost, kUses> overheads;

  // The guest writes these.
  std::uint32_t entry_count;
  std::uint32_t bytes_sent;
  std::int64_t charged;
  std::int64_t overhead;

  std::array<Socket, kMostSockets> sockets;
  std::array<Entry, kMostCalls> entries;
  std::array<std::uint64_t, kMostDestinations> destinations;
  std::array<Datagram, kMostDatagrams> datagrams;
  std::array<char, kMostBytesSent> sent;
};

}  // namespace vgrid::fast
