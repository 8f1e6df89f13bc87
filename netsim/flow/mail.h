// What the flow model sends between workers.
#pragma once

#include <variant>

#include "core/ip_packet.h"
#include "grid/link_states.h"
#include "netsim/flow/segment.h"

namespace vgrid::flow {

struct SegmentMail {
  Segment segment;
  /// Never empty.
  std::vector<Hop> hops;
  Instant sent;
};

/// Its fragments travel together.
struct Datagram {
  IpPacket packet;
  NodeId to;
  std::uint64_t fragments;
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

using Mail = std::variant<SegmentMail, DatagramMail, FlowMail, MeterMail>;

std::string pack_mail(const Mail& mail);
Mail unpack_mail(std::string bytes);

}  // namespace vgrid::flow
