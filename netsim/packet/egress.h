// The queue and the transmitter at one end of a link.
#pragma once

#include "grid/link_spec.h"
#include "netsim/link_meter.h"
#include "netsim/packet/train.h"

namespace vgrid::packet {

class Egress {
 public:
  struct Parts {
    EventQueue& events;
    Owner owner;
    LinkMeter& meter;
    /// Is given some of a train's packets as the first of them begins to leave, each with the time at which
    /// it will have left.
    std::function<void(const Train& train, Train::Parts leaving)> sink;
  };

  virtual ~Egress() = default;
  /// An empty queue takes a packet of any size. With no limit, the queue is emptied and takes nothing.
  virtual void configure(BitRate rate, std::optional<Bytes> limit) = 0;
  /// Returns when the train is expected to have left. What the node itself sends `is_own`. Its sockets wait
  /// for the link, so that is never dropped for lack of room.
  virtual Instant enqueue(const Train::Ptr& train, bool is_own) = 0;
};

inline Duration sending_time(BitRate rate, Bytes packet) {
  return rate.time_for({packet.count + kFrameOverhead.count});
}

}  // namespace vgrid::packet
