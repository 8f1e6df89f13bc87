// Usage: ns3_transfer BYTES. One TCP transfer in ns-3 alone, over the links of bench/run.
#include <ns3/bulk-send-helper.h>
#include <ns3/config.h>
#include <ns3/internet-stack-helper.h>
#include <ns3/ipv4-address-helper.h>
#include <ns3/ipv4-global-routing-helper.h>
#include <ns3/packet-sink-helper.h>
#include <ns3/packet-sink.h>
#include <ns3/point-to-point-helper.h>
#include <ns3/simulator.h>
#include <ns3/string.h>
#include <ns3/traffic-control-helper.h>
#include <ns3/uinteger.h>

using namespace ns3;

int main(int count, char** words) {
  if (count != 2) return 2;
  const std::uint64_t bytes = std::max(std::strtoull(words[1], nullptr, 10), 1ULL);
  Config::SetDefault("ns3::TcpSocket::SegmentSize", UintegerValue(1448));
  Config::SetDefault("ns3::TcpSocket::SndBufSize", UintegerValue(1 << 20));
  Config::SetDefault("ns3::TcpSocket::RcvBufSize", UintegerValue(1 << 20));
  NodeContainer nodes(4);
  InternetStackHelper().Install(nodes);
  Ipv4AddressHelper addresses("10.0.0.0", "255.255.255.0");
  Ipv4Address sink_address;
  for (std::uint32_t i = 0; i < 3; ++i) {
    PointToPointHelper link;
    link.SetDeviceAttribute("DataRate", StringValue(i == 1 ? "1Gbps" : "10Gbps"));
    link.SetChannelAttribute("Delay", StringValue(i == 1 ? "1ms" : "25us"));
    link.SetQueue("ns3::DropTailQueue", "MaxSize", StringValue("6250000B"));
    const NetDeviceContainer ends = link.Install(nodes.Get(i), nodes.Get(i + 1));
    sink_address = addresses.Assign(ends).GetAddress(1);
    addresses.NewNetwork();
    TrafficControlHelper().Uninstall(ends);
  }
  Ipv4GlobalRoutingHelper::PopulateRoutingTables();
  const InetSocketAddress target(sink_address, 7000);
  const auto sink = PacketSinkHelper("ns3::TcpSocketFactory", target).Install(nodes.Get(3)).Get(0);
  BulkSendHelper source("ns3::TcpSocketFactory", target);
  source.SetAttribute("MaxBytes", UintegerValue(bytes));
  source.SetAttribute("SendSize", UintegerValue(1 << 17));
  source.Install(nodes.Get(0));
  Simulator::Run();
  return DynamicCast<PacketSink>(sink)->GetTotalRx() == bytes ? 0 : 1;
}
