// What waits to leave by one end of a link: in order of arrival, or under one of ns-3's queue disciplines.
#pragma once

#include <ns3/packet.h>
#include <ns3/queue-disc.h>
#include <ns3/queue.h>

#include <deque>

#include "grid/link_spec.h"
#include "netsim/link_meter.h"

namespace vgrid::packet {

/// What ns-3's device adds to each IP packet. The rest of Ethernet's overhead is a gap between packets.
constexpr std::uint32_t kPppHeader = 2;

class EgressQueue : public ns3::Queue<ns3::Packet> {
 public:
  /// The discipline is tuned for `link`. `stream` picks its random numbers.
  EgressQueue(const LinkSpec& link, std::uint64_t stream, LinkMeter& meter);

  /// An empty queue takes a packet of any size. With no limit, it is emptied and takes nothing.
  void set_limit(std::optional<Bytes> limit);
  /// What the device sends at. It asks for a frame whenever it is free, so the queue knows when it sends.
  void set_rate(BitRate rate) { rate_ = rate; }
  /// What the waiting packets will take on the link.
  Bytes on_wire() const { return {ip_bytes() + packets() * kFrameOverhead.count}; }

  bool Enqueue(ns3::Ptr<ns3::Packet> frame) override;
  ns3::Ptr<ns3::Packet> Dequeue() override;
  ns3::Ptr<ns3::Packet> Remove() override { return Dequeue(); }
  ns3::Ptr<const ns3::Packet> Peek() const override;

 private:
  bool admit(const ns3::Ptr<ns3::Packet>& frame);
  ns3::Ptr<ns3::Packet> take();
  /// `expected` is how many packets would be waiting if none had been dropped.
  void tell_meter(std::uint64_t expected);
  std::uint64_t packets() const { return discipline_ ? discipline_->GetNPackets() : frames_.size(); }
  std::uint64_t ip_bytes() const {
    return (discipline_ ? discipline_->GetNBytes() : frame_bytes_) - packets() * kPppHeader;
  }

  std::optional<Bytes> limit_;
  ns3::Ptr<ns3::QueueDisc> discipline_;
  bool drops_from_longest_flow_;
  std::deque<ns3::Ptr<ns3::Packet>> frames_;
  std::uint64_t frame_bytes_ = 0;

  LinkMeter& meter_;
  BitRate rate_;
  // What the meter has been told.
  double sending_ = 0;
  double queued_ = 0;
};

}  // namespace vgrid::packet
