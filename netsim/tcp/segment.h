// What the two ends of a TCP connection send each other.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/byte_rope.h"
#include "core/units.h"

namespace vgrid::tcp {

/// A sequence number that starts at 0 and does not wrap. The SYN has 0, so the first byte has 1.
using Offset = std::uint64_t;

struct Range {
  Offset start = 0;
  Offset end = 0;
  bool operator==(const Range&) const = default;
  std::size_t size() const { return end - start; }
};

/// For the 32-bit numbers on the wire, which wrap.
constexpr std::int32_t distance(std::uint32_t from, std::uint32_t to) {
  return static_cast<std::int32_t>(to - from);
}

constexpr std::uint8_t kFin = 0x01;
constexpr std::uint8_t kSyn = 0x02;
constexpr std::uint8_t kRst = 0x04;
constexpr std::uint8_t kPsh = 0x08;
constexpr std::uint8_t kAck = 0x10;
constexpr std::uint8_t kEce = 0x40;
constexpr std::uint8_t kCwr = 0x80;

/// IPv4's and TCP's, without options.
constexpr std::uint32_t kPlainHeaders = 40;
constexpr std::uint32_t kMoreForIpv6 = 20;
constexpr std::uint32_t kTimestampsSize = 12;

struct Header {
  struct Timestamps {
    std::uint32_t value;
    std::uint32_t echo;
  };
  struct Block {
    std::uint32_t start;
    std::uint32_t end;
  };

  std::uint32_t sequence = 0;
  std::uint32_t acknowledgement = 0;
  std::uint8_t flags = 0;
  std::uint16_t window = 0;
  std::optional<Timestamps> timestamps;
  // Only with SYN.
  std::optional<std::uint16_t> mss;
  std::optional<std::uint8_t> window_scale;
  bool permits_sack = false;
  std::array<Block, 4> blocks{};
  std::uint8_t block_count = 0;
  // Of IP's header. The host fills these in.
  bool is_over_ipv6 = false;
  std::uint8_t time_to_live = 64;

  bool has(std::uint8_t any_of) const { return (flags & any_of) != 0; }
  std::span<const Block> sacks() const { return std::span(blocks).first(block_count); }
  void add_sack(Block block) { blocks.at(block_count++) = block; }
  /// With IP's header and the options.
  std::uint32_t size() const;
};

/// The two bits in IP's header.
enum class Ecn : std::uint8_t { incapable = 0, capable = 2, congested = 3 };

/// One segment, or a run of them under one header, as TSO and GRO pass them in Linux.
struct Segment {
  Header header;
  ByteRope payload;
  /// The payload of each segment of the run but the last.
  std::uint32_t segment_size = UINT16_MAX;
  Ecn ecn = Ecn::incapable;
  /// How long the receiving host may keep the first of the run, so as to hand over several at once. This is
  /// no part of TCP. The sender knows what delay would not change its rate, and tells the network model.
  Duration may_wait{};
  /// Even so, the timing of single acknowledgements decides where slow start ends. The packet model keeps
  /// that exact.
  bool is_in_slow_start = false;

  std::size_t count() const { return payload.empty() ? 1 : (payload.size() - 1) / segment_size + 1; }
  /// The sequence numbers that it takes.
  std::size_t length() const { return payload.size() + header.has(kSyn) + header.has(kFin); }
  /// The size of one of its segments as an IP packet.
  Bytes packet_size(std::size_t index) const {
    return {header.size() + std::min<std::size_t>(segment_size, payload.size() - index * segment_size)};
  }
  /// `count` of its segments, from the one with this index.
  Segment slice(std::size_t first, std::size_t count) const;
  bool is_continued_by(const Segment& next) const;
  /// Adds a run that continues it.
  void append(const Segment& next);
};

/// The answer to a segment that belongs to no connection.
Segment reset_for(const Segment& stray);

}  // namespace vgrid::tcp
