#include "netsim/packet/train.h"

#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <ns3/address.h>

#include "core/bytes.h"
#include "core/random.h"
#include "netsim/host/segment_packets.h"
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

struct PackedTrain {
  /// For a burst, it has no payload.
  IpPacket packet;
  std::optional<Train::Burst> burst;
  Train::Parts parts;
};
VGRID_FIELDS(PackedTrain, packet, burst, parts)

/// ns-3 keeps only the size of a payload that is all zeros.
ns3::Ptr<ns3::Packet> blank_payload(const IpHeader& header, const Train::Parts& parts) {
  std::uint64_t size = 0;
  for (const Train::Part& part : parts) size += part.size.count;
  return ns3::Create<ns3::Packet>(size - header.header_size());
}

}  // namespace

Train::Train(const IpHeader& header, const ns3::Ptr<ns3::Packet>& payload, std::shared_ptr<const Burst> burst,
             Parts parts)
    : QueueDiscItem(payload, {}, header.is_v4() ? ETHERTYPE_IP : ETHERTYPE_IPV6),
      header_(header),
      burst_(std::move(burst)),
      parts_(std::move(parts)) {}

Train::Ptr Train::of_packet(const IpPacket& packet, Instant now) {
  return ns3::Create<Train>(packet, packet_with(packet.payload), nullptr, Parts{{0, packet.size(), now}});
}

Train::Ptr Train::of_burst(const FourTuple& ends, tcp::Segment segments, Instant now) {
  const IpHeader header = ip_header_of(flow_out(ends), segments);
  Parts parts(segments.count());
  for (std::uint32_t index = 0; index < parts.size(); ++index)
    parts[index] = {index, segments.packet_size(index), now};
  const auto payload = blank_payload(header, parts);
  return ns3::Create<Train>(
      header, payload,
      std::make_shared<const Burst>(Burst{{ends.local.port, ends.remote.port}, std::move(segments)}),
      std::move(parts));
}

Train::Ptr Train::with(Parts parts) const {
  const auto payload = parts.size() == parts_.size() ? GetPacket() : blank_payload(header_, parts);
  return ns3::Create<Train>(header_, payload, burst_, std::move(parts));
}

Train::Ptr Train::forwarded() const {
  Ptr onward = with(parts_);
  --onward->header_.time_to_live;
  return onward;
}

Train::Ptr Train::forwarded_as(const IpPacket& headers) const {
  Ptr onward = ns3::Create<Train>(headers, GetPacket(), burst_, parts_);
  if (const Flow next = headers.flow(); next != onward->flow())
    onward->burst_ =
        std::make_shared<const Burst>(Burst{{next.source.port, next.destination.port}, burst_->segments});
  return onward;
}

IpPacket Train::packet_of(const Part& part) const {
  return {header_, burst_ ? tcp::encode(burst_->ports, burst_->segments.slice(part.index, 1))
                          : content_of(*GetPacket())};
}

std::string Train::packed() const {
  if (!burst_) return pack(PackedTrain{packet_of(parts_.front()), std::nullopt, parts_});
  const std::uint32_t first = parts_.front().index;
  PackedTrain train{{header_},
                    Burst{burst_->ports, burst_->segments.slice(first, parts_.back().index + 1 - first)},
                    parts_};
  for (Part& part : train.parts) part.index -= first;
  return pack(train);
}

Train::Ptr Train::unpacked(std::string bytes) {
  auto [packet, burst, parts] = unpack<PackedTrain>(std::move(bytes));
  if (!burst) return of_packet(packet, parts.front().at);
  const auto payload = blank_payload(packet, parts);
  return ns3::Create<Train>(packet, payload, std::make_shared<const Burst>(std::move(*burst)),
                            std::move(parts));
}

bool Train::Mark() {
  if (IPTOS_ECN(header_.type_of_service) == IPTOS_ECN_NOT_ECT) return false;
  header_.type_of_service |= IPTOS_ECN_CE;
  return true;
}

std::uint32_t Train::Hash(std::uint32_t perturbation) const {
  return stable_hash(bytes_of((burst_ ? flow() : packet_of(parts_.front()).flow()).hash()), perturbation);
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
