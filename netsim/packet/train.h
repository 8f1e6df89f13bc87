// One ns-3 packet that stands for a run of TCP segments, each with its own time. So a link handles the run in
// one event, and the next link can begin on it while its end is still on the way. Any other IP packet is a
// train of one.
//
// A TCP train's bytes do not travel in the packet. It refers to the sender's burst.
#pragma once

#include <ns3/packet.h>
#include <ns3/queue-item.h>

#include "core/event_queue.h"
#include "core/ip_packet.h"
#include "netsim/tcp/wire_format.h"

namespace vgrid::packet {

class Train : public ns3::QueueDiscItem {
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

  static Ptr of_packet(const IpPacket& packet, Instant now);
  static Ptr of_burst(const FourTuple& ends, tcp::Segment segments, Instant now);
  Train(const IpHeader& header, const ns3::Ptr<ns3::Packet>& payload, std::shared_ptr<const Burst> burst,
        Parts parts);

  const IpHeader& header() const { return header_; }
  /// Of a burst.
  Flow flow() const {
    return {header_.protocol,
            {header_.source, burst_->ports.source},
            {header_.destination, burst_->ports.destination}};
  }
  /// Null unless it is from the TCP of a process host.
  const Burst* burst() const { return burst_.get(); }
  const Parts& parts() const { return parts_; }
  /// A train of some of the same packets, with new times.
  Ptr with(Parts parts) const;
  /// The same as a router sends it on.
  Ptr forwarded() const;
  /// The same for a burst whose `headers` a router may have changed.
  Ptr forwarded_as(const IpPacket& headers) const;
  IpPacket packet_of(const Part& part) const;

  /// For another worker.
  std::string packed() const;
  static Ptr unpacked(std::string bytes);

  // For ns-3's queueing disciplines.
  std::uint32_t GetSize() const override { return GetPacket()->GetSize() + header_.header_size(); }
  void AddHeader() override {}
  bool Mark() override;
  std::uint32_t Hash(std::uint32_t perturbation) const override;

 private:
  IpHeader header_;
  std::shared_ptr<const Burst> burst_;
  Parts parts_;
};

/// Calls `act` with each of the train's packets as a train of its own, at that packet's time.
void at_each_part(const Train::Ptr& train, EventQueue& events,
                  const std::function<void(const Train::Ptr&)>& act);

}  // namespace vgrid::packet
