// Each way in which TCP finds a loss, mends it or takes it back. The round trip is 100 ms.
#include "tcp_script.h"

namespace vgrid::tcp {
namespace {

class TcpRecovery : public Script {
 protected:
  /// Ten segments leave, and a round trip passes.
  void send_window() {
    open();
    ASSERT_EQ(write(10'000), data(0, 10));
    first_sent = now;
    wait(kRoundTrip);
  }
  Instant first_sent;
};

TEST_F(TcpRecovery, ThreeLaterSegmentsShowALossAndCubicKeepsSevenTenths) {
  send_window();
  EXPECT_EQ(arrive({.sacks = {{1001, 3001}}}), Lines{});
  EXPECT_EQ(info().phase, CongestionPhase::disorder);
  EXPECT_EQ(arrive({.sacks = {{1001, 4001}}}), data(0, 1));
  EXPECT_EQ(info().phase, CongestionPhase::recovery);
  arrive({.sacks = {{1001, 10'001}}});
  wait(kRoundTrip);
  arrive({.ack = 10'001});
  EXPECT_EQ(info().phase, CongestionPhase::open);
  EXPECT_EQ(info().congestion_window, 7U);
  EXPECT_EQ(info().retransmissions, 1U);
}

TEST_F(TcpRecovery, RenoSendsOneForEveryTwoThatArrive) {
  options.host.tcp_congestion_control = Congestion::reno;
  send_window();
  write(20'000);
  std::size_t segments = arrive({.sacks = {{1001, 4001}}}).size();
  for (Offset end = 5001; end <= 10'001; end += 1000) segments += arrive({.sacks = {{1001, end}}}).size();
  EXPECT_EQ(segments, 5U);
  EXPECT_EQ(info().slow_start_threshold, 5U);
}

TEST_F(TcpRecovery, WithFewerRackWaitsAQuarterOfARoundTrip) {
  send_window();
  arrive({.ack = 8001, .sacks = {{9001, 10'001}}});
  // Linux's timer adds two ticks.
  EXPECT_EQ(wait_for_action(), kRoundTrip / 4 + 8ms);
  EXPECT_EQ(sent(), data(8, 1));
}

TEST_F(TcpRecovery, ASegmentThatIsOnlyLateIsNotRepeated) {
  send_window();
  arrive({.ack = 8001, .sacks = {{9001, 10'001}}});
  wait(10ms);
  arrive({.ack = 10'001});
  EXPECT_EQ(wait(10s), Lines{});
  EXPECT_EQ(info().reorderings, 1U);
}

TEST_F(TcpRecovery, ALostRepetitionIsFoundWithoutATimeout) {
  send_window();
  EXPECT_EQ(arrive({.sacks = {{1001, 10'001}}}), data(0, 1));
  EXPECT_EQ(write(1000), data(10, 1));
  wait(kRoundTrip);
  EXPECT_EQ(arrive({.sacks = {{1001, 11'001}}}), data(0, 1));
  EXPECT_EQ(info().timeouts, 0);
}

TEST_F(TcpRecovery, AProbeFindsALostTail) {
  send_window();
  arrive({.ack = 6001});
  // Two round trips and 2 ms, up to the next tick.
  EXPECT_EQ(wait_for_action(), 204ms);
  EXPECT_EQ(sent(), data(9, 1));
  wait(kRoundTrip);
  EXPECT_EQ(arrive({.ack = 6001, .sacks = {{9001, 10'001}}}).front(), data(6, 1).front());
}

TEST_F(TcpRecovery, AProbeThatMendedTheLossStillCostsTheWindow) {
  send_window();
  arrive({.ack = 9001});
  wait_for_action();
  wait(kRoundTrip);
  arrive({.ack = 10'001});
  write(1000);
  const std::uint32_t window = info().congestion_window;
  wait(kRoundTrip);
  arrive({.ack = 11'001});
  EXPECT_EQ(info().slow_start_threshold, window * 7 / 10);
}

TEST_F(TcpRecovery, TimeoutsDoubleAndStartAgainFromOneSegment) {
  send_window();
  wait_for_action();
  EXPECT_EQ(sent(), data(9, 1));
  for (const Duration timeout : {300ms, 600ms, 1200ms}) {
    EXPECT_EQ(wait_for_action(), timeout);
    EXPECT_EQ(sent(), data(0, 1));
  }
  wait(kRoundTrip);
  EXPECT_EQ(arrive({.ack = 1001}), data(1, 2));
  EXPECT_EQ(info().phase, CongestionPhase::loss);
}

TEST_F(TcpRecovery, ItGivesUpAtTheFirstTimeoutAfter924Seconds) {
  send_window();
  const Duration took = wait_for_end();
  EXPECT_TRUE(took > 924600ms && took < 924600ms + 121s);
  EXPECT_EQ(tcp().error(), ETIMEDOUT);
}

TEST_F(TcpRecovery, TheUserTimeoutCountsFromTheFirstTimeout) {
  options.user_timeout = 5s;
  send_window();
  EXPECT_EQ(wait_for_end(), 104ms + 300ms + 5s);
}

TEST_F(TcpRecovery, TimestampsUndoANeedlessTimeout) {
  send_window();
  wait(500ms);
  ASSERT_EQ(info().congestion_window, 1U);
  EXPECT_EQ(arrive({.ack = 2001, .echo = first_sent}), Lines{});
  EXPECT_GE(info().congestion_window, 10U);
  EXPECT_EQ(info().phase, CongestionPhase::open);
}

TEST_F(TcpRecovery, ADuplicateSackUndoesANeedlessRecovery) {
  send_window();
  arrive({.sacks = {{1001, 10'001}}});
  wait(kRoundTrip);
  arrive({.ack = 10'001});
  ASSERT_EQ(info().congestion_window, 7U);
  arrive({.ack = 10'001, .sacks = {{1, 1001}}});
  EXPECT_EQ(info().congestion_window, 10U);
  EXPECT_EQ(info().reported_duplicates, 1U);
}

TEST_F(TcpRecovery, WhatThePeerTakesBackIsSentAgain) {
  send_window();
  arrive({.sacks = {{1001, 10'001}}});
  wait(kRoundTrip);
  arrive({.ack = 1001});
  wait_for_action();
  EXPECT_EQ(sent(), data(1, 1));
}

TEST_F(TcpRecovery, AMarkShrinksTheWindowWithNoRepetition) {
  options.host.tcp_ecn = 1;
  open({.flags = kSyn | kAck | kEce});
  write(10'000);
  EXPECT_EQ(last.ecn, Ecn::capable);
  wait(kRoundTrip);
  arrive({.flags = kAck | kEce, .ack = 10'001});
  EXPECT_EQ(info().slow_start_threshold, 7U);
  EXPECT_EQ(write(1000), Lines{"W. 10001:11001 ack 1"});
  EXPECT_EQ(info().retransmissions, 0U);
}

TEST_F(TcpRecovery, AMarkIsEchoedUntilThePeerHasReacted) {
  options.host.tcp_ecn = 1;
  open({.flags = kSyn | kAck | kEce});
  EXPECT_EQ(arrive({.bytes = {1, 1001}, .ecn = Ecn::congested}), Lines{"E. 1 ack 1001"});
  EXPECT_EQ(arrive({.bytes = {1001, 2001}}), Lines{"E. 1 ack 2001"});
  EXPECT_EQ(arrive({.flags = kAck | kCwr, .bytes = {2001, 3001}}), Lines{". 1 ack 3001"});
}

TEST_F(TcpRecovery, AClosedWindowIsProbedForAsLongAsThePeerAnswers) {
  open({.flags = kSyn | kAck, .window = 2000});
  write(3000);
  wait(kRoundTrip);
  arrive({.ack = 2001, .window = 0});
  for (int probe = 0; probe < 30; ++probe) {
    EXPECT_EQ(wait_for_action(), backed_off(300ms, probe));
    EXPECT_EQ(arrive({.ack = 2001, .window = 0}), Lines{". 2000 ack 1"});
  }
  EXPECT_EQ(arrive({.ack = 2001}), data(2, 1));
}

TEST_F(TcpRecovery, TheReceiverTellsOfTheNewestBlocksAndOfDuplicates) {
  open();
  EXPECT_EQ(arrive({.bytes = {1001, 2001}}), Lines{". 1 ack 1 sack 1001:2001"});
  EXPECT_EQ(arrive({.bytes = {3001, 4001}}), Lines{". 1 ack 1 sack 3001:4001 sack 1001:2001"});
  EXPECT_EQ(arrive({.bytes = {1001, 2001}}), Lines{". 1 ack 1 sack 1001:2001 sack 1001:2001 sack 3001:4001"});
  EXPECT_EQ(arrive({.bytes = {1, 1001}}), Lines{". 1 ack 2001 sack 3001:4001"});
  EXPECT_EQ(arrive({.bytes = {2001, 3001}}), Lines{". 1 ack 4001"});
}

}  // namespace
}  // namespace vgrid::tcp
