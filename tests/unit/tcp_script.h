// Plays the peer of one tcp::Connection, by a script of segments and times, in the manner of packetdrill.
//
// What the connection sends is written as text: the flags, the sequence numbers counted from the SYN, the
// acknowledgement and any SACK blocks, as in ". 1:1001 ack 1". Segments hold 1,000 bytes.
#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "netsim/tcp/connection.h"

namespace vgrid::tcp {

class Script : public testing::Test {
 protected:
  using Lines = std::vector<std::string>;
  /// Both lie just before the numbers wrap.
  static constexpr std::uint32_t kOwnStart = 0xfffff000;
  static constexpr std::uint32_t kPeerStart = 0xffffff00;
  static constexpr Duration kRoundTrip = 100ms;

  struct Peer {
    std::uint8_t flags = kAck;
    Range bytes{1, 1};
    Offset ack = 1;
    std::vector<Range> sacks;
    std::size_t window = 1 << 20;
    /// The time at which the segment that it answers was sent. By default, that was one round trip ago.
    std::optional<Instant> echo;
    Ecn ecn = Ecn::incapable;
  };

  Connection& tcp() {
    if (!connection_) {
      connection_.emplace(options, Bytes{1052}, kOwnStart, RandomStream(1, "script"),
                          [this](Segment segments) {
                            for (std::size_t i = 0; i < segments.count(); ++i)
                              sent_.push_back(last = segments.slice(i, 1));
                            return now;
                          });
    }
    return *connection_;
  }

  Segment segment_of(const Peer& peer) const {
    constexpr int kScale = 7;
    const bool is_syn = peer.flags & kSyn;
    Segment segment{{.sequence = static_cast<std::uint32_t>(kPeerStart + (is_syn ? 0 : peer.bytes.start)),
                     .acknowledgement = static_cast<std::uint32_t>(kOwnStart + peer.ack),
                     .flags = peer.flags,
                     .window = static_cast<std::uint16_t>(
                         is_syn ? std::min<std::size_t>(peer.window, UINT16_MAX) : peer.window >> kScale),
                     .timestamps = {{timestamp_at(now), timestamp_at(peer.echo.value_or(now - kRoundTrip))}},
                     .permits_sack = is_syn},
                    ByteRope(std::string(peer.bytes.size(), 'x')),
                    1000,
                    peer.ecn};
    if (is_syn) std::tie(segment.header.mss, segment.header.window_scale) = std::pair(1012, kScale);
    for (const Range& sack : peer.sacks)
      segment.header.add_sack({static_cast<std::uint32_t>(kOwnStart + sack.start),
                               static_cast<std::uint32_t>(kOwnStart + sack.end)});
    return segment;
  }

  // Each of these returns what the connection has sent since the last.
  Lines sent() {
    Lines lines;
    for (const Segment& segment : std::exchange(sent_, {})) lines.push_back(text_of(segment));
    return lines;
  }
  Lines arrive(const Peer& peer) {
    tcp().receive(segment_of(peer), now);
    return sent();
  }
  Lines write(std::size_t size) {
    tcp().send(ByteRope(std::string(size, 'y')), now);
    return sent();
  }
  Lines read() {
    const std::size_t size = tcp().received().size();
    tcp().consume(size);
    tcp().note_read(size, now);
    return sent();
  }
  Lines wait(Duration span) {
    const Instant end = now + span;
    while (due() <= end) tcp().on_timer(now = due());
    now = end;
    return sent();
  }

  /// Runs the timers until something is sent or the connection ends, and returns how long that took.
  Duration wait_for_action() {
    const Instant start = now;
    while (sent_.empty() && due() != kNever) tcp().on_timer(now = due());
    return now - start;
  }
  /// The same, until it ends.
  Duration wait_for_end() {
    const Instant start = now;
    while (due() != kNever) tcp().on_timer(now = due());
    return now - start;
  }

  void open(const Peer& answer = {
                .flags = kSyn | kAck, .bytes = {1, 1}, .ack = 1, .window = 1 << 20, .ecn = Ecn::incapable}) {
    tcp().connect(now);
    wait(kRoundTrip);
    arrive(answer);
    ASSERT_EQ(tcp().state(), TcpState::established);
  }
  StreamStatistics info() { return tcp().statistics(now); }

  /// The lines of full segments from this one on, counted from 0.
  static Lines data(std::size_t first, std::size_t count) {
    Lines lines;
    for (std::size_t i = first; i < first + count; ++i)
      lines.push_back(fmt::format(". {}:{} ack 1", 1000 * i + 1, 1000 * i + 1001));
    return lines;
  }

  StreamOptions options;
  Instant now{1s};
  Segment last;

 private:
  Instant due() { return std::min(tcp().deadline(), tcp().idle_deadline()); }

  static std::string text_of(const Segment& segment) {
    const Header& header = segment.header;
    std::string text;
    for (const auto& [flag, letter] :
         {std::pair(kSyn, 'S'), {kFin, 'F'}, {kRst, 'R'}, {kEce, 'E'}, {kCwr, 'W'}, {kAck, '.'}}) {
      if (header.has(flag)) text += letter;
    }
    const std::uint32_t start = header.sequence - kOwnStart;
    text += fmt::format(" {}", start);
    if (!segment.payload.empty()) text += fmt::format(":{}", start + segment.payload.size());
    if (header.has(kAck)) text += fmt::format(" ack {}", header.acknowledgement - kPeerStart);
    for (const Header::Block& block : header.sacks())
      text += fmt::format(" sack {}:{}", block.start - kPeerStart, block.end - kPeerStart);
    return text;
  }

  std::optional<Connection> connection_;
  std::vector<Segment> sent_;
};

}  // namespace vgrid::tcp
