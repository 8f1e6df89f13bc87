#include "netsim/packet/tcp_stack.h"

#include <netinet/in.h>
#include <ns3/ipv4-interface.h>
#include <ns3/tcp-header.h>

#include "netsim/tcp/connection_stream.h"

namespace vgrid::packet {

using PacketStream = tcp::ConnectionStream<ns3::Ptr<TcpConnection>>;

TcpConnection& TcpStack::add(const FourTuple& ends, const StreamOptions& options) {
  const auto connection = connections_[ends] = ns3::CreateObject<TcpConnection>(*this, ends);
  connection->set_up(options);
  return *connection;
}

std::unique_ptr<Stream> TcpStack::connect(const FourTuple& ends, const StreamOptions& options) {
  TcpConnection& connection = add(ends, options);
  connection.call_peer();
  return std::make_unique<PacketStream>(&connection);
}

void TcpStack::hand_over(TcpConnection& connection) {
  if (TransportUser* user = node_.user()) {
    user->accept(connection.ends(), std::make_unique<PacketStream>(&connection));
  } else {
    connection.abort();
  }
}

void TcpStack::remove(const FourTuple& ends) {
  // Events that ns-3 has made for this instant still point at the connection.
  auto entry = connections_.extract(ends);
  node_.events().schedule(node_.events().now() + 1ns, owner_of(node_.id()), [kept = entry.mapped()] {});
}

void TcpStack::drop_all() {
  while (!connections_.empty()) connections_.begin()->second->end(0);
}

TcpStack::RxStatus TcpStack::Receive(ns3::Ptr<ns3::Packet> packet, const ns3::Ipv4Header& ip,
                                     ns3::Ptr<ns3::Ipv4Interface>) {
  // Parsing the options makes an object of each, so the fixed part is read directly.
  tcphdr fixed{};
  packet->CopyData(reinterpret_cast<std::uint8_t*>(&fixed), sizeof fixed);
  const FourTuple ends{{from_ns3(ip.GetDestination()), ntohs(fixed.dest)},
                       {from_ns3(ip.GetSource()), ntohs(fixed.source)}};
  if (const auto found = connections_.find(ends); found != connections_.end()) {
    found->second->receive(packet, ip, fixed);
    return RX_OK;
  }
  if (fixed.syn && !fixed.ack && node_.user()) {
    using Verdict = TransportUser::Admission::Verdict;
    const auto admission = node_.user()->admit(ends);
    if (admission.verdict == Verdict::accept) add(ends, admission.options).answer_peer(packet, ip);
    if (admission.verdict != Verdict::refuse) return RX_OK;
  }
  ns3::TcpHeader header;
  packet->PeekHeader(header);
  NoEndPointsFound(header, ip.GetSource(), ip.GetDestination());
  return RX_ENDPOINT_CLOSED;
}

}  // namespace vgrid::packet
