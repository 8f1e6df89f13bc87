// TCP's segments as IP packets, for filters, sniffers and routers that must look at their bytes.
#pragma once

#include <netinet/in.h>

#include "core/packet_filter.h"
#include "netsim/tcp/wire_format.h"

namespace vgrid {

inline Flow flow_out(const FourTuple& ends) { return {IPPROTO_TCP, ends.local, ends.remote}; }

inline IpHeader ip_header_of(const Flow& flow, const tcp::Segment& segments) {
  return {flow.source.address,
          flow.destination.address,
          IPPROTO_TCP,
          segments.header.time_to_live,
          static_cast<std::uint8_t>(segments.ecn),
          true};
}

/// Of one segment.
inline IpPacket packet_of(const Flow& flow, const tcp::Segment& segment) {
  return {ip_header_of(flow, segment), tcp::encode({flow.source.port, flow.destination.port}, segment)};
}

/// The headers of a run, without its data.
inline IpPacket headers_of(const Flow& flow, const tcp::Segment& segments) {
  return packet_of(flow, {.header = segments.header, .ecn = segments.ecn});
}

/// With the headers of each.
inline Bytes size_of(const tcp::Segment& segments) {
  return {segments.payload.size() + segments.count() * segments.header.size()};
}

}  // namespace vgrid
