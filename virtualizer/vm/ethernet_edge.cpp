#include "virtualizer/vm/ethernet_edge.h"

#include <netinet/if_ether.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>

#include "core/bytes.h"
#include "core/ip_packet.h"

namespace vgrid::vm {
namespace {

constexpr Mac kGridMac{2, 0, 0, 0, 0, 1};
constexpr Mac kBroadcast{255, 255, 255, 255, 255, 255};

struct FrameHeader {
  Mac to;
  Mac from;
  std::uint16_t type;
};

struct [[gnu::packed]] Arp {
  arphdr header;
  Mac sender_mac;
  std::uint32_t sender;
  Mac target_mac;
  std::uint32_t target;
};

bool is_group(const Mac& mac) { return mac[0] % 2 == 1; }

Ipv4 destination_of(std::string_view packet) { return {ntohl(header_at<iphdr>(packet, 0).daddr)}; }

/// An interface with offloading shows many segments as one.
std::vector<std::string> segments_of(std::string_view packet, Bytes mtu) {
  auto ip = header_at<iphdr>(packet, 0);
  auto tcp = header_at<tcphdr>(packet, sizeof ip);
  const std::size_t headers = sizeof ip + std::max<std::size_t>(4 * tcp.doff, sizeof tcp);
  const std::string_view options = packet.substr(sizeof ip + sizeof tcp, headers - sizeof ip - sizeof tcp);
  const std::uint8_t flags = tcp.th_flags;
  std::vector<std::string> segments;
  for (std::string_view rest = packet.substr(headers); !rest.empty();) {
    const std::string_view data = rest.substr(0, mtu.count - headers);
    rest.remove_prefix(data.size());
    ip.tot_len = htons(headers + data.size());
    tcp.th_flags = rest.empty() ? flags : flags & ~(TH_FIN | TH_PUSH);
    segments.emplace_back(bytes_of(ip)).append(bytes_of(tcp)).append(options).append(data);
    ip.id = htons(ntohs(ip.id) + 1);
    tcp.seq = htonl(ntohl(tcp.seq) + data.size());
  }
  return segments;
}

}  // namespace

EthernetEdge::EthernetEdge(RawPort& port, Bytes mtu, std::function<void(std::string)> send)
    : port_(port), mtu_(mtu), send_(std::move(send)) {
  port.divert([this](std::string packet) { hand_out(std::move(packet)); });
}

void EthernetEdge::learn(Ipv4 address, const Mac& mac) {
  if (!neighbours_.insert_or_assign(address, mac).second) return;
  for (std::string& packet : std::exchange(unresolved_, {})) {
    if (destination_of(packet) == address) {
      hand_out(std::move(packet));
    } else {
      unresolved_.push_back(std::move(packet));
    }
  }
}

void EthernetEdge::take(std::string_view frame) {
  if (frame.size() < sizeof(FrameHeader)) return;
  const auto header = header_at<FrameHeader>(frame, 0);
  frame.remove_prefix(sizeof header);
  if (ntohs(header.type) == ETHERTYPE_ARP) take_arp(frame);
  if (ntohs(header.type) == ETHERTYPE_IP && (header.to == kGridMac || is_group(header.to)))
    take_ip(frame, header.from);
}

void EthernetEdge::take_arp(std::string_view message) {
  if (message.size() < sizeof(Arp)) return;
  const auto arp = header_at<Arp>(message, 0);
  const Ipv4 sender{ntohl(arp.sender)};
  const Ipv4 target{ntohl(arp.target)};
  if (!sender.is_on_grid() || sender == target) return;
  if (ntohs(arp.header.ar_op) == ARPOP_REQUEST && port_.leads_to(target))
    send_arp(ARPOP_REPLY, target, arp.sender_mac, sender);
  learn(sender, arp.sender_mac);
}

void EthernetEdge::take_ip(std::string_view packet, const Mac& sender) {
  if (packet.size() < sizeof(iphdr)) return;
  const auto ip = header_at<iphdr>(packet, 0);
  const std::size_t size = ntohs(ip.tot_len);
  const Ipv4 source{ntohl(ip.saddr)};
  const Ipv4 destination = destination_of(packet);
  // ns-3 knows no IP options.
  if (ip.version != 4 || ip.ihl != sizeof ip / 4 || size < sizeof ip || size > packet.size()) return;
  if (!source.is_on_grid() || !port_.leads_to(destination)) return;
  learn(source, sender);
  // Short frames are padded.
  packet = packet.substr(0, size);
  if (size <= mtu_.count || ip.protocol != IPPROTO_TCP) {
    port_.inject(packet);
    return;
  }
  for (const std::string& segment : segments_of(packet, mtu_)) port_.inject(segment);
}

void EthernetEdge::hand_out(std::string packet) {
  constexpr std::size_t kMostUnresolved = 64;
  const Ipv4 destination = destination_of(packet);
  const bool is_for_all = IpAddress(destination).is_multicast() || destination.bits == INADDR_BROADCAST ||
                          kGridAddresses.last() == destination;
  if (const auto known = neighbours_.find(destination); known != neighbours_.end() || is_for_all) {
    set_checksums(packet);
    send(is_for_all ? kBroadcast : known->second, ETHERTYPE_IP, packet);
    return;
  }
  send_arp(ARPOP_REQUEST, {ntohl(header_at<iphdr>(packet, 0).saddr)}, kBroadcast, destination);
  unresolved_.push_back(std::move(packet));
  if (unresolved_.size() > kMostUnresolved) unresolved_.pop_front();
}

void EthernetEdge::send(const Mac& to, std::uint16_t type, std::string_view payload) const {
  send_(std::string(bytes_of(FrameHeader{to, kGridMac, htons(type)})).append(payload));
}

void EthernetEdge::send_arp(int operation, Ipv4 from, const Mac& to_mac, Ipv4 to) const {
  const arphdr header{htons(ARPHRD_ETHER), htons(ETHERTYPE_IP), sizeof(Mac), sizeof from.bits,
                      htons(operation)};
  send(to_mac, ETHERTYPE_ARP, bytes_of(Arp{header, kGridMac, htonl(from.bits), to_mac, htonl(to.bits)}));
}

}  // namespace vgrid::vm
