// Puts what arrives into order, and says in SACK blocks what lies beyond a gap or has come twice (RFC 2018
// and RFC 2883).
#pragma once

#include <map>

#include "netsim/tcp/segment.h"

namespace vgrid::tcp {

class Reassembly {
 public:
  enum class Arrival {
    duplicate,
    in_order,
    /// It is in order, and was missing before others.
    fills_gap,
    /// These two lie beyond a gap. The first continues what came just before it.
    extends_block,
    begins_block
  };

  /// The first offset that is missing. The FIN has one too.
  Offset next() const { return next_; }
  bool has_fin() const { return next_ > fin_; }
  std::size_t bytes_in_order() const { return std::min(next_, fin_) - 1; }
  /// All the bytes that it has ever taken, in order or not.
  std::size_t bytes_taken() const { return bytes_in_order() + bytes_beyond_; }
  /// What is in order, and has not been taken off.
  ByteRope& ready() { return ready_; }
  const ByteRope& ready() const { return ready_; }

  Arrival add(Offset start, const ByteRope& bytes, bool has_fin);
  void note_duplicate(Range range) { duplicate_ = range; }
  bool has_sacks() const { return duplicate_ || !beyond_.empty(); }
  /// Up to three blocks: a duplicate, which is told only once, and then the newest first.
  std::vector<Range> take_sacks();

 private:
  /// By their starts. They neither overlap nor touch.
  using Blocks = std::map<Offset, ByteRope>;

  Range range_of(const Blocks::value_type& block) const;
  Blocks::iterator block_at(Offset offset);
  /// Adds to `rope`, which ends at `end`, what `bytes` from `start` have beyond that.
  static void extend(ByteRope& rope, Offset end, Offset start, const ByteRope& bytes);
  Arrival add_beyond_gap(Offset start, const ByteRope& bytes, Offset end);

  Offset next_ = 1;
  Offset fin_ = UINT64_MAX;
  ByteRope ready_;
  Blocks beyond_;
  std::size_t bytes_beyond_ = 0;
  /// An offset in each of the blocks that have changed last, the newest first.
  std::vector<Offset> recent_;
  std::optional<Range> duplicate_;
};

}  // namespace vgrid::tcp
