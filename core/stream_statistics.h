// The state of a TCP connection, as TCP_INFO reports it. Plain counts are of segments.
#pragma once

#include "core/units.h"

namespace vgrid {

/// With Linux's numbers.
enum class TcpState {
  established = 1,
  syn_sent,
  syn_received,
  fin_wait1,
  fin_wait2,
  time_wait,
  closed,
  close_wait,
  last_ack,
  listening,
  closing
};

/// How a sender stands towards congestion, with Linux's numbers.
enum class CongestionPhase {
  open,
  /// Segments have arrived out of order, but none is taken for lost.
  disorder,
  /// The window shrinks for a mark of congestion.
  reduction,
  /// The window shrinks, and lost segments are repeated.
  recovery,
  /// The retransmission timer has expired.
  loss
};

struct StreamStatistics {
  TcpState state = TcpState::closed;
  bool has_timestamps = false;
  bool has_sack = false;
  bool has_window_scale = false;
  bool has_ecn = false;
  int send_scale = 0;
  int receive_scale = 0;
  Bytes path_mtu;
  std::uint32_t segments_out = 0;
  std::uint32_t segments_in = 0;
  std::uint32_t data_segments_out = 0;
  std::uint32_t data_segments_in = 0;
  Duration since_heard{};

  // Sending.
  CongestionPhase phase = CongestionPhase::open;
  /// These two count what has had no answer.
  int timeouts = 0;
  int probes = 0;
  Duration round_trip{};
  Duration round_trip_variation{};
  Duration least_round_trip{};
  Duration retransmission_timeout{};
  std::uint32_t segment_size = 0;
  std::uint32_t congestion_window = 0;
  std::uint32_t slow_start_threshold = 0;
  std::uint32_t outstanding = 0;
  std::uint32_t sacked = 0;
  std::uint32_t lost = 0;
  std::uint32_t retransmitted = 0;
  /// These count from the start.
  std::uint32_t retransmissions = 0;
  std::uint32_t delivered = 0;
  std::uint32_t delivered_with_mark = 0;
  std::uint32_t reported_duplicates = 0;
  std::uint32_t reorderings = 0;
  Bytes peer_window;
  Bytes send_buffer;
  Bytes unacknowledged;  ///< Sent or not.
  Bytes unsent;
  Bytes acknowledged;
  Bytes sent;  ///< With what was repeated.
  Bytes repeated;
  BitRate pacing_rate;
  BitRate delivery_rate;
  bool was_application_limited = false;
  Duration since_sending{};
  /// The time with data to send or on its way. The other two are parts of it.
  Duration busy{};
  Duration limited_by_peer_window{};
  Duration limited_by_send_buffer{};

  // Receiving.
  Bytes received;
  Bytes receive_buffer;
  Bytes window_limit;
  Bytes read_in_round_trip;
  Duration receiver_round_trip{};
  Duration ack_delay{};
  Duration since_data{};
  std::uint32_t peer_segment_size = 0;
  std::uint32_t advertised_segment_size = 0;
  std::uint32_t out_of_order = 0;
  bool acks_quickly = true;
};

}  // namespace vgrid
