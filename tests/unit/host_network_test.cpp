#include "core/host_network.h"

#include <gtest/gtest.h>
#include <netinet/in.h>

#include "netsim/host/fragments.h"
#include "netsim/host/shaper.h"

namespace vgrid {
namespace {

IpAddress ip(const char* text) { return IpAddress::parse(text).value(); }

TEST(Subnets, HoldOnlyAddressesOfTheirOwnVersion) {
  EXPECT_TRUE(Subnet::parse("10.1.2.3/15").value().has(ip("10.0.255.255")));
  EXPECT_FALSE(Subnet::parse("10.1.2.3/15").value().has(ip("10.2.0.0")));
  EXPECT_TRUE(Subnet::parse("fd00::/65").value().has(ip("fd00::7fff:0:0:1")));
  EXPECT_FALSE(Subnet::parse("fd00::/65").value().has(ip("fd00::8000:0:0:1")));
  EXPECT_FALSE(Subnet::parse("::/0").value().has(ip("10.0.0.1")));
  EXPECT_FALSE(Subnet::parse("10.0.0.0/33"));
}

TEST(HostRoutes, TheLongestPrefixDecidesTheError) {
  HostNetwork host = HostNetwork::at_boot(ip("10.0.0.1").v4(), IpVersions::v4);
  host.routes.push_back({Subnet::parse("10.1.0.0/16").value(), Route::Type::blackhole});
  host.routes.push_back({Subnet::parse("10.1.1.0/24").value(), Route::Type::prohibit});
  EXPECT_EQ(host.send_error(ip("10.2.0.1")), 0);
  EXPECT_EQ(host.send_error(ip("10.1.0.1")), EINVAL);
  EXPECT_EQ(host.send_error(ip("10.1.1.1")), EACCES);
  EXPECT_EQ(host.send_error(ip("192.0.2.1")), ENETUNREACH);
}

TEST(Fragments, ComeTogetherInAnyOrder) {
  IpPacket whole{{ip("fd00::1"), ip("fd00::2"), IPPROTO_UDP}, std::string(3000, 'a') + "end"};
  const std::vector<IpPacket> parts = fragments_of(whole, Bytes{1280});
  ASSERT_EQ(parts.size(), 3);
  EXPECT_EQ(parts[0].size(), Bytes{1280});
  Defragmenter defragmenter;
  EXPECT_FALSE(defragmenter.add(parts[2], {}));
  EXPECT_FALSE(defragmenter.add(parts[0], {}));
  EXPECT_EQ(defragmenter.add(parts[1], {}).value().payload, whole.payload);
}

TEST(TokenBucket, PassesABurstThenPacesThenDrops) {
  Shaper shaper({1, "test"});
  const Shaping shaping{.bucket = {{BitRate{8'000'000}, Bytes{2000}, Bytes{2000}}}};
  std::vector<Instant> departures;
  for (int i = 0; i < 6; ++i) {
    for (const Instant each : shaper.admit(shaping, Bytes{1000 - Shaper::kEthernetHeader}, {}))
      departures.push_back(each);
  }
  EXPECT_EQ(departures, (std::vector{Instant{}, Instant{}, Instant{1ms}, Instant{2ms}}));
}

}  // namespace
}  // namespace vgrid
