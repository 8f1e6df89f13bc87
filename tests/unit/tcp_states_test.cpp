// TCP's state machine, alone. The expected segments and times are those of RFC 9293 and of Linux's defaults.
#include "netsim/tcp/wire_format.h"
#include "tcp_script.h"

namespace vgrid::tcp {
namespace {

using TcpStates = Script;
using enum TcpState;

TEST_F(TcpStates, ACallerGoesThroughSynSent) {
  tcp().connect(now);
  EXPECT_EQ(sent(), Lines{"S 0"});
  EXPECT_EQ(tcp().state(), syn_sent);
  wait(kRoundTrip);
  EXPECT_EQ(arrive({.flags = kSyn | kAck}), Lines{". 1 ack 1"});
  EXPECT_EQ(tcp().state(), established);
  EXPECT_EQ(info().round_trip, kRoundTrip);
  EXPECT_EQ(info().retransmission_timeout, 3 * kRoundTrip);
}

TEST_F(TcpStates, SevenSynsTake127Seconds) {
  tcp().connect(now);
  EXPECT_EQ(wait_for_end(), 127s);
  EXPECT_EQ(sent(), Lines(7, "S 0"));
  EXPECT_EQ(tcp().error(), ETIMEDOUT);
}

TEST_F(TcpStates, OnlyAResetThatAnswersTheSynRefuses) {
  tcp().connect(now);
  sent();
  arrive({.flags = kRst | kAck, .ack = 7});
  EXPECT_EQ(arrive({.ack = 7}), Lines{"R 7"});
  EXPECT_EQ(tcp().state(), syn_sent);
  arrive({.flags = kRst | kAck});
  EXPECT_EQ(tcp().error(), ECONNREFUSED);
}

TEST_F(TcpStates, DataCompletesAHandshakeWhoseLastStepWasLost) {
  tcp().answer(segment_of({.flags = kSyn}), now);
  EXPECT_EQ(tcp().state(), syn_received);
  EXPECT_EQ(wait(1s), Lines(2, "S. 0 ack 1"));
  EXPECT_EQ(arrive({.bytes = {1, 11}}), Lines{". 1 ack 11"});
  EXPECT_EQ(tcp().received().size(), 10U);
}

TEST_F(TcpStates, AnAnswerIsGivenUpAfter63Seconds) {
  tcp().answer(segment_of({.flags = kSyn}), now);
  EXPECT_EQ(wait_for_end(), 63s);
  EXPECT_FALSE(tcp().established());
}

TEST_F(TcpStates, BothEndsMayCallAtOnce) {
  tcp().connect(now);
  sent();
  EXPECT_EQ(arrive({.flags = kSyn}), Lines{"S. 0 ack 1"});
  arrive({.flags = kSyn | kAck});
  EXPECT_EQ(tcp().state(), established);
}

TEST_F(TcpStates, TheEndThatClosesFirstWaitsAMinute) {
  open();
  tcp().finish_sending(now);
  EXPECT_EQ(sent(), Lines{"F. 1 ack 1"});
  EXPECT_EQ(tcp().state(), fin_wait1);
  arrive({.ack = 2});
  EXPECT_EQ(tcp().state(), fin_wait2);
  EXPECT_EQ(arrive({.flags = kFin | kAck, .ack = 2}), Lines{". 2 ack 2"});
  EXPECT_EQ(tcp().state(), time_wait);
  EXPECT_EQ(arrive({.flags = kFin | kAck, .ack = 2}), Lines{". 2 ack 2 sack 1:2"});
  EXPECT_EQ(wait_for_end(), 60s);
  EXPECT_EQ(tcp().error(), 0);
}

TEST_F(TcpStates, TheOtherEndDoesNotWait) {
  open();
  arrive({.flags = kFin | kAck});
  EXPECT_EQ(tcp().state(), close_wait);
  EXPECT_EQ(write(5), Lines{". 1:6 ack 2"});
  tcp().finish_sending(now);
  EXPECT_EQ(tcp().state(), last_ack);
  arrive({.bytes = {2, 2}, .ack = 7});
  EXPECT_EQ(tcp().state(), closed);
  EXPECT_EQ(tcp().error(), 0);
}

TEST_F(TcpStates, FinsThatCrossGoThroughClosing) {
  open();
  tcp().finish_sending(now);
  arrive({.flags = kFin | kAck});
  EXPECT_EQ(tcp().state(), closing);
  arrive({.bytes = {2, 2}, .ack = 2});
  EXPECT_EQ(tcp().state(), time_wait);
}

TEST_F(TcpStates, AClosedSocketWaitsAMinuteForThePeersFin) {
  open();
  tcp().abandon(now);
  arrive({.ack = 2});
  EXPECT_EQ(wait_for_end(), 60s);
}

TEST_F(TcpStates, ClosingWithDataUnreadResets) {
  open();
  arrive({.bytes = {1, 11}});
  tcp().abandon(now);
  EXPECT_EQ(sent(), Lines{"R. 1 ack 11"});
}

TEST_F(TcpStates, AResetOrSynOutOfPlaceIsOnlyAnswered) {
  open();
  EXPECT_EQ(arrive({.flags = kRst, .bytes = {500, 500}}), Lines{". 1 ack 1"});
  EXPECT_EQ(arrive({.flags = kSyn}), Lines{". 1 ack 1"});
  EXPECT_EQ(tcp().state(), established);
  arrive({.flags = kRst});
  EXPECT_EQ(tcp().error(), ECONNRESET);
}

TEST_F(TcpStates, KeepaliveCountsItsProbes) {
  options.keepalive = {10s, 2s, 3};
  open();
  EXPECT_EQ(wait_for_end(), 10s + 3 * 2s);
  EXPECT_EQ(sent(), (Lines{". 0 ack 1", ". 0 ack 1", ". 0 ack 1", "R. 1 ack 1"}));
  EXPECT_EQ(tcp().error(), ETIMEDOUT);
}

TEST_F(TcpStates, TheUserTimeoutOverridesThatCount) {
  options.keepalive = {1s, 1s, 20};
  options.user_timeout = 3s;
  open();
  EXPECT_EQ(wait_for_end(), 3s);
}

TEST_F(TcpStates, AnUnreachablePeerChangesOnlyTheErrorOfAnOpenConnection) {
  open();
  write(10);
  tcp().note_unreachable(EHOSTUNREACH);
  EXPECT_EQ(tcp().state(), established);
  wait_for_end();
  EXPECT_EQ(tcp().error(), EHOSTUNREACH);
}

TEST_F(TcpStates, ASegmentSurvivesItsWireFormatAndNoCutOneIsMisread) {
  const Segment segment = segment_of({.bytes = {1, 6}, .sacks = {{10, 20}, {30, 40}}});
  const std::string bytes = encode({1, 2}, segment);
  ASSERT_EQ(bytes.size(), 20U + 12 + 20 + 5);
  EXPECT_EQ(encode({1, 2}, decode(bytes).value().second), bytes);
  for (std::size_t size = 0; size < 52; ++size) EXPECT_FALSE(decode(bytes.substr(0, size)));
}

}  // namespace
}  // namespace vgrid::tcp
