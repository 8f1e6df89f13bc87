// When TCP sends and acknowledges while nothing is lost.
#include "netsim/tcp/policer_watch.h"
#include "tcp_script.h"

namespace vgrid::tcp {
namespace {

using TcpSending = Script;

TEST_F(TcpSending, SlowStartDoublesTheWindow) {
  open();
  EXPECT_EQ(write(50'000), data(0, 10));
  wait(kRoundTrip);
  EXPECT_EQ(arrive({.ack = 10'001}), data(10, 20));
}

TEST_F(TcpSending, AnIdleConnectionStartsOverUnlessTheHostSaysOtherwise) {
  for (const int restarts : {1, 0}) {
    options.host.tcp_slow_start_after_idle = restarts;
    if (restarts) open();
    tcp().configure(options, now);
    const Offset end = info().sent.count + 1;
    write(10'000);
    wait(kRoundTrip);
    arrive({.ack = end + 10'000});
    wait(10s);
    const std::size_t segments = write(20'000).size();
    EXPECT_EQ(segments > 10, !restarts);
    for (const Offset more : {10'000, 20'000}) {
      wait(kRoundTrip);
      arrive({.ack = end + 10'000 + more});
    }
  }
}

TEST_F(TcpSending, NagleAllowsOneShortSegmentInFlight) {
  open();
  EXPECT_EQ(write(10), Lines{". 1:11 ack 1"});
  EXPECT_EQ(write(10), Lines{});
  EXPECT_EQ(write(10), Lines{});
  EXPECT_EQ(arrive({.ack = 11}), Lines{". 11:31 ack 1"});
  options.no_delay = true;
  tcp().configure(options, now);
  EXPECT_EQ(write(10), Lines{". 31:41 ack 1"});
}

TEST_F(TcpSending, ACorkHoldsAShortSegmentFor200Milliseconds) {
  options.cork = true;
  open();
  EXPECT_EQ(write(10), Lines{});
  EXPECT_EQ(wait_for_action(), 200ms);
}

TEST_F(TcpSending, PacingSpacesAllButTheFirstWindow) {
  options.max_pacing_rate = BitRate{800'000};
  open();
  EXPECT_EQ(write(40'000).size(), 10U);
  wait(kRoundTrip);
  arrive({.ack = 10'001});
  wait_for_action();
  sent();
  // A burst of two segments at 100 kB/s.
  EXPECT_EQ(wait_for_action(), 20ms);
  EXPECT_EQ(sent().size(), 2U);
}

TEST_F(TcpSending, TheWriterWaitsUntilAThirdOfTheBufferIsFree) {
  options.send_buffer = Bytes{100'000};
  open({.flags = kSyn | kAck, .window = 20'000});
  std::size_t written = 0;
  for (std::size_t room = 0; (room = tcp().send_room()) > 0; written += room) write(room);
  // 2% goes on bookkeeping.
  EXPECT_EQ(written, 98'000U);
  Offset acknowledged = 1;
  while (!tcp().is_writable(0)) {
    arrive({.ack = acknowledged += 2000, .window = 20'000});
    wait(10ms);
  }
  EXPECT_EQ(info().unacknowledged.count, 64'000U);
}

TEST_F(TcpSending, TheLowWaterMarkLimitsWhatIsUnsent) {
  options.host.tcp_notsent_lowat = 4000;
  open();
  write(13'000);
  EXPECT_FALSE(tcp().is_writable(0));
  wait(kRoundTrip);
  arrive({.ack = 10'001});
  wait(1ms);
  EXPECT_TRUE(tcp().is_writable(0));
}

TEST_F(TcpSending, AReplyCarriesTheAcknowledgementOnceRepliesHaveBeenQuick) {
  open();
  EXPECT_EQ(arrive({.flags = kAck | kPsh, .bytes = {1, 11}}), Lines{". 1 ack 11"});
  read();
  write(10);
  EXPECT_EQ(arrive({.flags = kAck | kPsh, .bytes = {11, 21}, .ack = 11}), Lines{});
  EXPECT_EQ(read(), Lines{});
  EXPECT_EQ(wait_for_action(), 40ms);
  EXPECT_EQ(sent(), Lines{". 11 ack 21"});
}

TEST_F(TcpSending, QuickAckSendsTheDelayedOne) {
  open();
  tcp().set_quick_ack(false, now);
  EXPECT_EQ(arrive({.bytes = {1, 11}}), Lines{});
  tcp().set_quick_ack(true, now);
  EXPECT_EQ(sent(), Lines{". 1 ack 11"});
}

TEST_F(TcpSending, TheWindowClosesWhileNothingIsReadAndOpensAfterwards) {
  options.receive_buffer = Bytes{20'000};
  open();
  Offset next = 1;
  for (; last.header.window >= 1000; next += 1000) {
    arrive({.bytes = {next, next + 1000}});
    wait(50ms);
  }
  // Half of the buffer is offered at first, and data takes a little more than its size.
  EXPECT_TRUE(next > 10'000 && next < 20'000) << next;
  EXPECT_EQ(read().size(), 1U);
  EXPECT_GE(last.header.window, 8000);
}

TEST(PolicerWatch, TwoLossyStretchesAtOneRateFixItFor48Rounds) {
  PolicerWatch watch;
  std::uint64_t round = 0;
  const auto pass_round = [&](std::uint32_t lost) {
    ++round;
    return watch.on_ack({Instant(round * 100ms), 100 * round, lost, true, false});
  };
  while (round < 40) pass_round(10);
  EXPECT_FALSE(watch.rate());
  watch = {};
  for (int i = 0; i < 9; ++i) pass_round(25);
  EXPECT_NEAR(watch.rate().value_or(0), 1000, 1e-6);
  for (int i = 1; i < 48; ++i) EXPECT_FALSE(pass_round(0));
  EXPECT_TRUE(pass_round(0));
}

}  // namespace
}  // namespace vgrid::tcp
