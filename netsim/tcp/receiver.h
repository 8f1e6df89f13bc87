// The receiving half of a connection. It decides, as Linux does, when to acknowledge.
#pragma once

#include "netsim/tcp/linux_rules.h"
#include "netsim/tcp/reassembly.h"
#include "netsim/tcp/receive_window.h"

namespace vgrid::tcp {

class Receiver {
 public:
  Receiver(const StreamOptions& options, std::uint32_t segment_size)
      : options_(options), window_(options, segment_size) {}

  /// The handshake is over.
  void start(std::uint32_t segment_size, bool is_scaled, Instant now);
  ReceiveWindow& window() { return window_; }
  const ReceiveWindow& window() const { return window_; }
  Reassembly& reassembly() { return reassembly_; }
  const Reassembly& reassembly() const { return reassembly_; }

  /// `segment` has data or a FIN. `timeout` is the sending half's.
  void on_data(Offset start, const Segment& segment, Instant now, Duration timeout);
  void on_read(std::size_t size, Instant now);
  /// TCP_QUICKACK.
  void set_quick_ack(bool is_on, Instant now);
  void demand_ack(Instant now) { ack_due_ = now; }
  Instant ack_due() const { return ack_due_; }
  /// The due acknowledgement has found no data to ride on.
  void on_ack_timer() { is_interactive_ = is_interactive_ && !is_ack_delayed_; }

  /// Whether acknowledgements must tell of a mark of congestion.
  bool echoes_congestion() const { return echoes_congestion_; }
  /// A segment leaves now. Returns the field for its window. Only one without data has room for SACK blocks.
  std::uint16_t on_segment_out(bool has_data, Instant now);

  void describe(StreamStatistics& statistics, Instant now) const;

 private:
  ReceiveWindow::Content content() const { return {reassembly_.bytes_taken() - read_, peer_segment_}; }
  bool owes_two_segments() const { return reassembly_.next() - window_.offered_from() > peer_segment_; }
  void allow_quick_acks(std::size_t most);
  void note_size(const Segment& segment);
  void note_echo(const Segment& segment, Instant now);
  void note_congestion(const Segment& segment, Instant now);
  void plan_ack(Reassembly::Arrival arrival, std::size_t segments, Instant now);

  const StreamOptions& options_;
  ReceiveWindow window_;
  Reassembly reassembly_;
  std::size_t read_ = 0;
  std::uint32_t own_segment_ = kDefaultSegment;
  /// The size of a full segment from the peer, as far as it has shown.
  std::uint32_t peer_segment_ = kDefaultSegment;
  std::optional<Instant> last_data_;
  Instant started_{};
  std::uint32_t last_echo_ = 0;
  bool echoes_congestion_ = false;

  Instant ack_due_ = kNever;
  bool is_ack_delayed_ = false;
  /// How many segments are still acknowledged one by one. That speeds up slow start.
  std::size_t quick_acks_ = 0;
  /// Whether replies have been following requests closely enough to carry their acknowledgements.
  bool is_interactive_ = false;
  /// Since the last acknowledgement.
  int ends_of_writes_ = 0;
  std::size_t unacknowledged_beyond_gap_ = 0;
  /// Since the last segment in order.
  std::size_t beyond_gap_ = 0;
  std::uint32_t segments_ = 0;
  std::uint32_t out_of_order_ = 0;
};

}  // namespace vgrid::tcp
