// The receive buffer's size and the window that follows from it, as in Linux 6.1. Half of the buffer is kept
// for bookkeeping. The window starts at 64 KiB and opens as data arrives, and the buffer grows with what the
// program reads in a round trip.
#pragma once

#include "core/transport.h"
#include "netsim/tcp/segment.h"

namespace vgrid::tcp {

class ReceiveWindow {
 public:
  /// `segment_size` is the largest that the peer may send.
  ReceiveWindow(const StreamOptions& options, std::uint32_t segment_size);

  /// What a SYN offers.
  std::uint16_t initial() const { return offered_; }
  int scale() const { return scale_; }
  /// The handshake is over.
  void start(std::uint32_t segment_size, bool is_scaled, Instant now);
  void on_options_changed();

  /// The peer may send up to here.
  Offset end() const { return offered_from_ + offered_; }
  /// What had arrived in order at the last acknowledgement.
  Offset offered_from() const { return offered_from_; }
  /// What the buffer holds, read or not, and the size of the peer's segments.
  struct Content {
    std::size_t bytes;
    std::uint32_t segment_size;
  };
  /// What it would offer, if it had promised nothing yet.
  std::size_t wanted(const Content& content) const;
  bool is_filling(const Content& content) const { return free(content) < widest() / 2; }
  bool would_shrink(const Content& content) const { return wanted(content) < offered_; }
  /// Whether the peer should be told at once that the window has opened.
  bool has_opened(Offset next, const Content& content) const;
  /// Returns the header's field. The window's end never moves back.
  std::uint16_t offer(Offset next, const Content& content);

  /// Returns whether the window has grown for the data.
  bool on_data(std::size_t size, Offset next, const Content& content, Instant now);
  /// Takes the age of a timestamp that the peer has echoed.
  void on_echo(Duration round_trip);
  void on_read(std::size_t size, Instant now);

  Duration round_trip() const { return round_trip_; }
  void describe(StreamStatistics& statistics) const;

 private:
  /// For as much as SO_RCVLOWAT waits for.
  void make_room_for_reader();
  void grow_to(std::size_t size);
  std::size_t buffer() const { return options_.receive_buffer ? options_.receive_buffer->count : buffer_; }
  std::size_t widest() const { return std::min(clamp_, buffer() / 2); }
  std::size_t free(const Content& content) const;

  const StreamOptions& options_;
  std::uint32_t segment_size_;
  std::size_t buffer_;
  int scale_ = 0;
  /// The most that the window may grow to, and how far it has grown (`window_clamp` and `rcv_ssthresh`).
  std::size_t clamp_;
  std::size_t limit_;
  std::optional<Bytes> asked_clamp_;
  Offset offered_from_ = 1;
  std::size_t offered_;

  /// A receiver may send no data to time, so it has its own estimate. A whole window takes a round trip or
  /// more.
  Duration round_trip_{};
  std::optional<std::pair<Offset, Instant>> timed_window_;
  Instant round_start_{};
  std::size_t read_in_round_ = 0;
  std::size_t most_read_in_round_ = 0;
};

}  // namespace vgrid::tcp
