// What the two ends of a connection send each other. Offsets count a stream's bytes from 0, and its end as
// one.
#pragma once

#include <string>
#include <vector>

#include "core/address.h"
#include "core/units.h"

namespace vgrid::flow {

struct Segment {
  enum class Kind { syn, syn_ack, plain, probe, reset };
  Kind kind = Kind::plain;
  /// As the receiver sees them.
  FourTuple ends;
  /// Tells this connection from earlier ones with the same ends.
  std::uint64_t incarnation = 0;

  // A chunk of the stream, which stands for many of TCP's segments.
  /// Counts the sender's chunks from 1, repeated ones too; 0 for none.
  std::uint64_t number = 0;
  std::uint64_t offset = 0;
  std::string bytes;
  bool fin = false;
  /// How long before the chunk's end its first acknowledgement would have been sent.
  Duration head_start{};
  Duration senders_round_trip{};

  // What the sender of this has received.
  std::uint64_t in_order = 0;
  /// The starts and ends of what lies beyond a gap.
  std::vector<std::pair<std::uint64_t, std::uint64_t>> beyond;
  std::uint64_t latest_number = 0;
  std::uint64_t window_end = 0;
  /// How much earlier this arrives than the acknowledgement of the chunk's last byte would.
  Duration lead{};
};

}  // namespace vgrid::flow
