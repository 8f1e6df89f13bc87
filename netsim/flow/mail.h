// What the flow model sends between workers.
#pragma once

#include <variant>

#include "core/ip_packet.h"
#include "grid/link_states.h"
#include "netsim/tcp/segment.h"

namespace vgrid::flow {

/// A run of TCP's segments.
struct Chunk {
  /// As the receiver sees them.
  FourTuple ends;
  tcp::Segment segments;
  /// NAT hides it from the receiver, whose own flow will end there.
  NodeId sender;
};

struct ChunkMail {
  Chunk chunk;
  /// Never empty.
  std::vector<Hop> hops;
  Instant sent;
};

/// Its fragments travel together.
struct Datagram {
  IpPacket packet;
  /// The most that one of them may have.
  Bytes mtu;
};

struct DatagramMail {
  Datagram datagram;
  Hop hop;
  Instant sent;
};

/// A flow has begun to use these hops or, with none, has ended.
struct FlowMail {
  std::pair<std::size_t, std::uint64_t> worker_and_number;
  std::vector<Hop> hops;
};

struct MeterMail {
  Hop hop;
  double datagram_share;
};

/// What one worker's flows have waiting for a hop.
struct QueueMail {
  Hop hop;
  std::size_t worker;
  double bytes;
};

using Mail = std::variant<ChunkMail, DatagramMail, FlowMail, MeterMail, QueueMail>;

std::string pack_mail(const Mail& mail);
Mail unpack_mail(std::string bytes);

}  // namespace vgrid::flow
