#include "interpose/net/tcp_info.h"

// The C library's struct is an old, short one. The two headers cannot be included together.
#include <linux/tcp.h>

#include "interpose/trace/guest_memory.h"

namespace vgrid {
namespace {

static_assert(kTcpSegmentSize.name == TCP_MAXSEG && kTcpInfo.name == TCP_INFO);

void describe_sending(tcp_info& info, const StreamStatistics& from) {
  info.tcpi_ca_state = static_cast<std::uint8_t>(from.phase);
  info.tcpi_retransmits = info.tcpi_backoff = from.timeouts;
  info.tcpi_probes = from.probes;
  info.tcpi_rto = from.retransmission_timeout / 1us;
  info.tcpi_snd_mss = from.segment_size;
  info.tcpi_unacked = from.outstanding;
  info.tcpi_sacked = from.sacked;
  info.tcpi_lost = from.lost;
  info.tcpi_retrans = from.retransmitted;
  info.tcpi_last_data_sent = from.since_sending / 1ms;
  info.tcpi_rtt = from.round_trip / 1us;
  info.tcpi_rttvar = from.round_trip_variation / 1us;
  info.tcpi_min_rtt = from.least_round_trip > 0s ? from.least_round_trip / 1us : UINT32_MAX;
  info.tcpi_snd_ssthresh = from.slow_start_threshold;
  info.tcpi_snd_cwnd = from.congestion_window;
  info.tcpi_snd_wnd = from.peer_window.count;
  info.tcpi_reordering = 3;
  info.tcpi_reord_seen = from.reorderings;
  info.tcpi_total_retrans = from.retransmissions;
  info.tcpi_pacing_rate = from.pacing_rate.per_second / 8;
  info.tcpi_delivery_rate = from.delivery_rate.per_second / 8;
  info.tcpi_delivery_rate_app_limited = from.was_application_limited;
  info.tcpi_notsent_bytes = from.unsent.count;
  info.tcpi_bytes_acked = from.acknowledged.count;
  info.tcpi_bytes_sent = from.sent.count;
  info.tcpi_bytes_retrans = from.repeated.count;
  info.tcpi_data_segs_out = from.data_segments_out;
  info.tcpi_delivered = from.delivered;
  info.tcpi_delivered_ce = from.delivered_with_mark;
  info.tcpi_dsack_dups = from.reported_duplicates;
  info.tcpi_busy_time = from.busy / 1us;
  info.tcpi_rwnd_limited = from.limited_by_peer_window / 1us;
  info.tcpi_sndbuf_limited = from.limited_by_send_buffer / 1us;
}

void describe_receiving(tcp_info& info, const StreamStatistics& from) {
  info.tcpi_ato = from.ack_delay / 1us;
  info.tcpi_rcv_mss = from.peer_segment_size;
  info.tcpi_advmss = from.advertised_segment_size;
  info.tcpi_last_data_recv = from.since_data / 1ms;
  info.tcpi_last_ack_recv = from.since_heard / 1ms;
  info.tcpi_rcv_ssthresh = from.window_limit.count;
  info.tcpi_rcv_rtt = from.receiver_round_trip / 1us;
  info.tcpi_rcv_space = from.read_in_round_trip.count;
  info.tcpi_bytes_received = from.received.count;
  info.tcpi_data_segs_in = from.data_segments_in;
  info.tcpi_rcv_ooopack = from.out_of_order;
}

}  // namespace

std::string encode_tcp_info(const StreamStatistics& statistics, const StreamOptions& options) {
  tcp_info info{};
  info.tcpi_state = static_cast<std::uint8_t>(statistics.state);
  info.tcpi_options =
      (statistics.has_timestamps ? TCPI_OPT_TIMESTAMPS : 0) | (statistics.has_sack ? TCPI_OPT_SACK : 0) |
      (statistics.has_window_scale ? TCPI_OPT_WSCALE : 0) | (statistics.has_ecn ? TCPI_OPT_ECN : 0);
  info.tcpi_snd_wscale = statistics.send_scale;
  info.tcpi_rcv_wscale = statistics.receive_scale;
  info.tcpi_pmtu = statistics.path_mtu.count;
  info.tcpi_segs_out = statistics.segments_out;
  info.tcpi_segs_in = statistics.segments_in;
  info.tcpi_max_pacing_rate = options.max_pacing_rate ? options.max_pacing_rate->per_second / 8 : UINT64_MAX;
  describe_sending(info, statistics);
  describe_receiving(info, statistics);
  return std::string(bytes_of(info));
}

}  // namespace vgrid
