#include "interpose/net/tcp_info.h"

// The C library's struct is an old, short one. The two headers cannot be included together.
#include <linux/tcp.h>

#include "interpose/trace/guest_memory.h"

namespace vgrid {
namespace {

static_assert(kTcpSegmentSize.name == TCP_MAXSEG && kTcpInfo.name == TCP_INFO);

enum State {
  established = 1,
  syn_sent = 2,
  fin_wait1 = 4,
  fin_wait2 = 5,
  closed = 7,
  close_wait = 8,
  last_ack = 9,
  listening = 10
};

State state_of(const TcpProgress& progress, const StreamStatistics& statistics) {
  if (progress.listening) return listening;
  if (!progress.connected) return progress.connecting ? syn_sent : closed;
  if (progress.received_end) return progress.sent_end ? last_ack : close_wait;
  if (!progress.sent_end) return established;
  return statistics.unacknowledged.count > 0 ? fin_wait1 : fin_wait2;
}

}  // namespace

std::string encode_tcp_info(const TcpProgress& progress, const StreamStatistics& statistics) {
  tcp_info info{};
  info.tcpi_state = state_of(progress, statistics);
  info.tcpi_options = TCPI_OPT_TIMESTAMPS | TCPI_OPT_SACK | TCPI_OPT_WSCALE;
  info.tcpi_rto = statistics.retransmission_timeout / 1us;
  info.tcpi_snd_mss = info.tcpi_rcv_mss = info.tcpi_advmss = statistics.segment_size;
  info.tcpi_pmtu = statistics.segment_size + 52;
  info.tcpi_unacked = progress.listening ? progress.waiting : statistics.segments_in_flight;
  info.tcpi_sacked = progress.backlog;
  info.tcpi_rtt = statistics.round_trip / 1us;
  info.tcpi_rttvar = statistics.round_trip_variation / 1us;
  info.tcpi_min_rtt = statistics.least_round_trip / 1us;
  info.tcpi_snd_ssthresh = statistics.slow_start_threshold;
  info.tcpi_snd_cwnd = statistics.congestion_window;
  info.tcpi_snd_wnd = statistics.peer_window.count;
  info.tcpi_reordering = 3;
  info.tcpi_total_retrans = statistics.retransmissions;
  info.tcpi_notsent_bytes = statistics.unsent.count;
  info.tcpi_bytes_acked = statistics.acknowledged.count;
  info.tcpi_bytes_sent =
      statistics.acknowledged.count + statistics.unacknowledged.count - statistics.unsent.count;
  info.tcpi_bytes_received = statistics.received.count;
  return std::string(bytes_of(info));
}

}  // namespace vgrid
