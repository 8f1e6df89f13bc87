#include "netsim/filter/gateway.h"

#include <gtest/gtest.h>

#include "grid/directory.h"
#include "grid/load.h"
#include "netsim/host/segment_packets.h"

namespace vgrid {
namespace {

struct GuardedSite {
  explicit GuardedSite(const std::string& keys)
      : experiment(
            parse_experiment("vgrid: 1\nsites: {lab: {hosts: [a, b], " + keys +
                                 "}, far: {hosts: x}}\n"
                                 "links: {l: {between: [lab, far], bandwidth: 1 Gbit/s, latency: 1 ms}}",
                             "/usr/test.yaml", {})) {}

  Endpoint at(const char* name, std::uint16_t port) const {
    return {experiment.grid[directory.node(name)].address, port};
  }

  /// How the segment goes on, if it does.
  std::optional<Flow> pass(Endpoint from, Endpoint to, std::uint8_t flags, Duration time = 0s) {
    IpPacket packet = packet_of({IPPROTO_TCP, from, to}, {{.flags = flags}});
    return gateway.pass(packet, Instant{time}) ? std::nullopt : std::optional(packet.flow());
  }

  Experiment experiment;
  Directory directory{experiment.grid};
  SiteId lab = directory.site("lab");
  Gateway gateway{experiment.grid, lab, experiment.grid[lab].edge,
                  [this](IpAddress address) { return directory.at(address); }};
};

TEST(Gateway, LetsInOnlyAnswersAndWhatARuleAllows) {
  GuardedSite site("firewall: {allow: {to: a, port: 22}}");
  EXPECT_TRUE(site.pass(site.at("x", 999), site.at("a", 22), tcp::kSyn));
  EXPECT_FALSE(site.pass(site.at("x", 999), site.at("b", 22), tcp::kSyn));
  EXPECT_FALSE(site.pass(site.at("x", 80), site.at("b", 999), tcp::kSyn | tcp::kAck));
  EXPECT_TRUE(site.pass(site.at("b", 999), site.at("x", 80), tcp::kSyn));
  EXPECT_TRUE(site.pass(site.at("x", 80), site.at("b", 999), tcp::kSyn | tcp::kAck));
}

TEST(Gateway, CountsIdleTimeFromTheLastPacket) {
  GuardedSite site("firewall: {timeout: 1 h}");
  const Endpoint client = site.at("a", 999);
  const Endpoint server = site.at("x", 80);
  site.pass(client, server, tcp::kSyn);
  site.pass(server, client, tcp::kSyn | tcp::kAck);
  EXPECT_TRUE(site.pass(client, server, tcp::kAck, 59min));
  EXPECT_TRUE(site.pass(server, client, tcp::kAck, 118min));
  EXPECT_FALSE(site.pass(client, server, tcp::kAck, 179min));
}

TEST(Gateway, TellsApartTwoHostsThatUseOnePort) {
  GuardedSite site("nat: true");
  const Endpoint server = site.at("x", 80);
  const Endpoint first = site.pass(site.at("a", 5000), server, tcp::kSyn).value().source;
  const Endpoint second = site.pass(site.at("b", 5000), server, tcp::kSyn).value().source;
  EXPECT_EQ(first, site.at("lab", 5000));
  EXPECT_NE(first, second);
  EXPECT_EQ(site.pass(server, second, tcp::kSyn | tcp::kAck).value().destination, site.at("b", 5000));
}

TEST(Gateway, ForwardsARangeOfPortsInOrder) {
  GuardedSite site("nat: {forward: {port: 100-109, to: b, to_port: 200}}");
  EXPECT_EQ(site.pass(site.at("x", 1), site.at("lab", 109), tcp::kSyn).value().destination,
            site.at("b", 209));
  EXPECT_FALSE(site.pass(site.at("x", 1), site.at("lab", 110), tcp::kSyn));
  EXPECT_FALSE(site.pass(site.at("x", 1), site.at("b", 200), tcp::kSyn));
}

}  // namespace
}  // namespace vgrid
