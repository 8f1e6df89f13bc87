// One ns-3 packet that stands for a run of TCP segments, each with its own time. So a link handles the run in
// one event, and the next link can begin on it while its end is still on the way. Any other IP packet is a
// train of one.
//
// A TCP train's bytes do not travel in the packet. It refers to the sender's burst.
#pragma once

#include <ns3/ipv4-queue-disc-item.h>

#include "core/address.h"
#include "core/event_queue.h"
#include "netsim/tcp/wire_format.h"

namespace vgrid::packet {

inline ns3::Ipv4Address to_ns3(Ipv4 address) { return ns3::Ipv4Address(address.bits); }
inline Ipv4 from_ns3(ns3::Ipv4Address address) { return {address.Get()}; }

class Train : public ns3::Ipv4QueueDiscItem {
 public:
  using Ptr = ns3::Ptr<Train>;
  struct Burst {
    tcp::Ports ports;
    tcp::Segment segments;
  };
  /// One IP packet.
  struct Part {
    /// Its place in the burst. Those that were lost leave gaps.
    std::uint32_t index;
    Bytes size;
    /// When all of it is at the node that the train has come to. This never falls from one part to the next.
    Instant at;
  };
  using Parts = std::vector<Part>;

  /// `packet` starts with its IP header.
  static Ptr of_packet(const ns3::Packet& packet, Instant now);
  static Ptr of_burst(const FourTuple& ends, tcp::Segment segments, Instant now);
  Train(const ns3::Ipv4Header& header, const ns3::Ptr<ns3::Packet>& payload,
        std::shared_ptr<const Burst> burst, Parts parts);

  /// Null unless it is from the TCP of a process host.
  const Burst* burst() const { return burst_.get(); }
  const Parts& parts() const { return parts_; }
  /// A train of some of the same packets, with new times.
  Ptr with(Parts parts) const { return remake(GetHeader(), std::move(parts)); }
  /// The same as a router sends it on.
  Ptr forwarded() const;
  /// One of its packets, with the IP header.
  ns3::Ptr<ns3::Packet> packet_of(const Part& part) const;

  /// For another worker.
  std::string packed() const;
  static Ptr unpacked(std::string bytes);

  /// Tells flows apart, for fair queueing.
  std::uint32_t Hash(std::uint32_t perturbation) const override;

 private:
  Ptr remake(const ns3::Ipv4Header& header, Parts parts) const;

  std::shared_ptr<const Burst> burst_;
  Parts parts_;
};

/// Calls `act` with each of the train's packets as a train of its own, at that packet's time.
void at_each_part(const Train::Ptr& train, EventQueue& events,
                  const std::function<void(const Train::Ptr&)>& act);

}  // namespace vgrid::packet
