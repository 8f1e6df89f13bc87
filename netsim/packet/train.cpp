#include "netsim/packet/train.h"

#include <netinet/in.h>

#include "core/bytes.h"
#include "core/random.h"
#include "netsim/packet/packet_bytes.h"
#include "netsim/tcp/packed_segment.h"

namespace vgrid {
namespace tcp {

VGRID_FIELDS(Ports, source, destination)

}  // namespace tcp

namespace packet {

VGRID_FIELDS(Train::Burst, ports, segments)
VGRID_FIELDS(Train::Part, index, size, at)

namespace {

constexpr std::uint16_t kEtherTypeOfIp = 0x0800;
constexpr std::uint8_t kInitialTtl = 64;

struct PackedTrain {
  /// For a burst, only the IP header.
  std::string packet;
  std::optional<Train::Burst> burst;
  Train::Parts parts;
};
VGRID_FIELDS(PackedTrain, packet, burst, parts)

/// ns-3 keeps only the size of a payload that is all zeros.
ns3::Ptr<ns3::Packet> blank_payload(const ns3::Ipv4Header& header, const Train::Parts& parts) {
  std::uint64_t size = 0;
  for (const Train::Part& part : parts) size += part.size.count;
  return ns3::Create<ns3::Packet>(size - header.GetSerializedSize());
}

}  // namespace

Train::Train(const ns3::Ipv4Header& header, const ns3::Ptr<ns3::Packet>& payload,
             std::shared_ptr<const Burst> burst, Parts parts)
    : Ipv4QueueDiscItem(payload, {}, kEtherTypeOfIp, header),
      burst_(std::move(burst)),
      parts_(std::move(parts)) {}

Train::Ptr Train::of_packet(const ns3::Packet& packet, Instant now) {
  const ns3::Ptr<ns3::Packet> payload = packet.Copy();
  ns3::Ipv4Header header;
  payload->RemoveHeader(header);
  return ns3::Create<Train>(header, payload, nullptr, Parts{{0, {packet.GetSize()}, now}});
}

Train::Ptr Train::of_burst(const FourTuple& ends, tcp::Segment segments, Instant now) {
  ns3::Ipv4Header header;
  header.SetSource(to_ns3(ends.local.address));
  header.SetDestination(to_ns3(ends.remote.address));
  header.SetProtocol(IPPROTO_TCP);
  header.SetTtl(kInitialTtl);
  header.SetDontFragment();
  header.SetEcn(static_cast<ns3::Ipv4Header::EcnType>(segments.ecn));
  Parts parts(segments.count());
  for (std::uint32_t index = 0; index < parts.size(); ++index)
    parts[index] = {index, segments.packet_size(index), now};
  const auto payload = blank_payload(header, parts);
  return ns3::Create<Train>(
      header, payload,
      std::make_shared<const Burst>(Burst{{ends.local.port, ends.remote.port}, std::move(segments)}),
      std::move(parts));
}

Train::Ptr Train::remake(const ns3::Ipv4Header& header, Parts parts) const {
  const auto payload = parts.size() == parts_.size() ? GetPacket() : blank_payload(header, parts);
  return ns3::Create<Train>(header, payload, burst_, std::move(parts));
}

Train::Ptr Train::forwarded() const {
  ns3::Ipv4Header header = GetHeader();
  header.SetTtl(header.GetTtl() - 1);
  return remake(header, parts_);
}

ns3::Ptr<ns3::Packet> Train::packet_of(const Part& part) const {
  const auto packet = burst_ ? packet_with(tcp::encode(burst_->ports, burst_->segments.slice(part.index, 1)))
                             : GetPacket()->Copy();
  ns3::Ipv4Header header = GetHeader();
  header.SetPayloadSize(packet->GetSize());
  packet->AddHeader(header);
  return packet;
}

std::string Train::packed() const {
  if (!burst_) return pack(PackedTrain{content_of(*packet_of(parts_.front())), std::nullopt, parts_});
  ns3::Packet bare;
  bare.AddHeader(GetHeader());
  const std::uint32_t first = parts_.front().index;
  PackedTrain train{content_of(bare),
                    Burst{burst_->ports, burst_->segments.slice(first, parts_.back().index + 1 - first)},
                    parts_};
  for (Part& part : train.parts) part.index -= first;
  return pack(train);
}

Train::Ptr Train::unpacked(std::string bytes) {
  auto [packet, burst, parts] = unpack<PackedTrain>(std::move(bytes));
  Ptr plain = of_packet(*packet_with(packet), parts.front().at);
  if (!burst) return plain;
  const auto payload = blank_payload(plain->GetHeader(), parts);
  return ns3::Create<Train>(plain->GetHeader(), payload, std::make_shared<const Burst>(std::move(*burst)),
                            std::move(parts));
}

std::uint32_t Train::Hash(std::uint32_t perturbation) const {
  const ns3::Ipv4Header& ip = GetHeader();
  std::array<char, sizeof(tcp::Ports)> ports{};
  if (burst_) {
    bytes_of(burst_->ports).copy(ports.data(), ports.size());
  } else if (ip.GetProtocol() != IPPROTO_ICMP && ip.IsLastFragment() && ip.GetFragmentOffset() == 0) {
    copy_start(*GetPacket(), ports);
  }
  const std::array flow{ip.GetSource().Get(), ip.GetDestination().Get(), std::bit_cast<std::uint32_t>(ports)};
  return stable_hash(bytes_of(flow), perturbation + ip.GetProtocol());
}

void at_each_part(const Train::Ptr& train, EventQueue& events,
                  const std::function<void(const Train::Ptr&)>& act) {
  for (const Train::Part& part : train->parts()) {
    const Train::Ptr single = train->parts().size() == 1 ? train : train->with({part});
    if (part.at <= events.now()) {
      act(single);
    } else {
      events.schedule(part.at, events.owner(), [act, single] { act(single); });
    }
  }
}

}  // namespace packet
}  // namespace vgrid
