// Trains in a queue. At 1 Gbit/s, a full packet takes 12.304 us.
#include "netsim/packet/fifo_egress.h"

#include <gtest/gtest.h>

namespace vgrid::packet {
namespace {

class TrainsInAQueue : public testing::Test {
 protected:
  static constexpr Duration kPacketTime = 12304ns;
  struct Left {
    std::uint16_t port;
    std::uint32_t index;
    Instant at;
    auto operator<=>(const Left&) const = default;
  };

  TrainsInAQueue() { egress.configure({1'000'000'000}, Bytes{1 << 20}); }

  /// Its first packet arrives at `start`, and one more after each `gap`.
  void arrive(std::uint16_t port, std::size_t packets, Duration start, Duration gap, bool is_split = false) {
    const tcp::Segment segments{{.timestamps = {{}}}, ByteRope(std::string(packets * 1448, 'x')), 1448};
    const Train::Ptr whole = Train::of_burst({{{}, port}}, segments, {});
    Train::Parts parts = whole->parts();
    for (Train::Part& part : parts) part.at = events.now() + start + part.index * gap;
    for (std::size_t first = 0; first < packets; first += is_split ? 1 : packets) {
      const Train::Ptr train = whole->with(is_split ? Train::Parts{parts[first]} : parts);
      events.schedule(parts[first].at, Owner::coordinator, [this, train] { egress.enqueue(train, false); });
    }
  }
  /// The times count from the call.
  std::vector<Left> run() {
    const Instant start = events.now();
    while (events.next_time() != kNever) events.run_next();
    events.skip_to(events.now() + 1s);
    for (Left& one : left) one.at -= start.time_since_epoch();
    std::ranges::sort(left);
    return std::exchange(left, {});
  }

  EventQueue events;
  LinkMeter meter{events, 0};
  std::vector<Left> left;
  int trains = 0;
  FifoEgress egress{
      {events, Owner::coordinator, meter, [this](const Train& train, const Train::Parts& parts) {
         ++trains;
         for (const Train::Part& part : parts)
           left.push_back({train.burst()->ports.source, part.index, part.at});
       }}};
};

TEST_F(TrainsInAQueue, ATrainFromASlowerLinkLeavesAsItComes) {
  arrive(1, 10, 0s, 100us);
  for (const Left& one : run()) EXPECT_EQ(one.at, Instant(one.index * 100us + kPacketTime));
  EXPECT_EQ(trains, 1);
}

TEST_F(TrainsInAQueue, OnlyThePacketsThatDoNotFitAreDropped) {
  egress.configure({1'000'000'000}, Bytes{15'000});
  arrive(1, 40, 0s, 1ns);
  // One is on the link, and ten wait.
  EXPECT_EQ(run().size(), 11U);
}

TEST_F(TrainsInAQueue, ALatecomerWaitsOnlyForWhatArrivedBeforeIt) {
  arrive(1, 40, 0s, kPacketTime);
  arrive(2, 1, 5 * kPacketTime + 1us, 0s);
  EXPECT_EQ(run().back().at, Instant(7 * kPacketTime));
}

TEST_F(TrainsInAQueue, WhatWaitsFollowsAChangeOfTheRate) {
  egress.configure({1'000'000}, Bytes{1 << 20});
  arrive(1, 10, 0s, 0s);
  events.schedule(Instant(1ms), Owner::coordinator,
                  [this] { egress.configure({1'000'000'000}, Bytes{1 << 20}); });
  EXPECT_EQ(run().back().at, Instant(1009 * kPacketTime));
}

TEST_F(TrainsInAQueue, BehindABacklogTrainsAreExactlyTheirPackets) {
  egress.configure({1'000'000'000}, Bytes{150'000});
  std::array<std::vector<Left>, 2> results;
  for (const bool is_split : {false, true}) {
    arrive(9, 45, 0s, 0s, is_split);
    for (std::uint16_t port = 1; port < 6; ++port)
      arrive(port, 30, port * 7001ns, 1230ns + port * 100ns, is_split);
    results[is_split] = run();
  }
  EXPECT_LT(results[0].size(), 45U + 5 * 30);
  EXPECT_EQ(results[0], results[1]);
}

}  // namespace
}  // namespace vgrid::packet
