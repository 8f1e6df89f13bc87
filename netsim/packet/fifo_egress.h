// A queue that sends packets in the order of their arrival, and drops those that do not fit.
//
// It works packet by packet, but needs no event for each. A train brings the arrival times of all its
// packets, so the queue plans ahead when each will leave or be dropped. Packets of other trains take their
// places in between. When a train's first packet leaves, up to a millisecond of it is promised to the next
// node.
//
// A promise is kept even if a later train should have pushed in ahead of some of its packets. The latecomer
// and everything after it still get their exact times, so the error is at most that millisecond and does not
// add up.
#pragma once

#include <deque>

#include "netsim/packet/egress.h"

namespace vgrid::packet {

class FifoEgress : public Egress {
 public:
  explicit FifoEgress(Parts parts) : parts_(std::move(parts)), departure_(parts_.events, parts_.owner) {}

  void configure(BitRate rate, std::optional<Bytes> limit) override;
  Instant enqueue(const Train::Ptr& train, bool is_own) override;

 private:
  enum class Fate : std::uint8_t { waiting, dropped, promised };
  /// One packet. A dropped one has the times of the one before it.
  struct Slot {
    Train::Ptr train;
    Train::Part part{};
    bool is_own = false;
    Fate fate = Fate::waiting;
    Instant starts{};
    Instant ends{};
    /// All that the queue has ever taken, up to and with this.
    std::uint64_t bytes_so_far = 0;
  };

  const Slot& before(std::size_t place) const { return place == 0 ? last_gone_ : slots_[place - 1]; }
  void set_fate(Slot& slot, Fate fate);
  void forget_gone();
  /// Works out the fates and times from this place on.
  void plan(std::size_t first);
  void send_due();
  void promise(std::size_t first);

  Parts parts_;
  BitRate rate_;
  std::optional<Bytes> limit_;
  /// In the order of arrival, with those that have yet to arrive.
  std::deque<Slot> slots_;
  Slot last_gone_;
  Timer departure_;
  /// What the meter has not been told.
  double more_waiting_ = 0;
  double more_drops_ = 0;
};

}  // namespace vgrid::packet
