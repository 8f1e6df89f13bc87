#include "netsim/tcp/receive_window.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "netsim/tcp/linux_rules.h"

namespace vgrid::tcp {
namespace {

constexpr int kLargestScale = 14;
/// The memory that a full segment takes on top of its bytes. On a real host, that depends on the driver.
constexpr std::size_t kSegmentOverhead = 344;

constexpr std::size_t rounded_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

}  // namespace

ReceiveWindow::ReceiveWindow(const StreamOptions& options, std::uint32_t segment_size)
    : options_(options),
      segment_size_(segment_size),
      buffer_(std::max<std::size_t>(options.host.tcp_rmem[1], 2304)),
      clamp_(options.window_clamp.value_or(Bytes{std::size_t{UINT16_MAX} << kLargestScale}).count),
      asked_clamp_(options.window_clamp) {
  if (options.receive_buffer) clamp_ = widest();
  const std::size_t room = widest();
  limit_ = offered_ =
      std::min<std::size_t>(room > segment_size ? room - room % segment_size : room, UINT16_MAX);
  const auto most = std::max<std::size_t>({room, static_cast<std::size_t>(options.host.tcp_rmem[2]),
                                           static_cast<std::size_t>(options.host.rmem_max)});
  scale_ = std::clamp(static_cast<int>(std::bit_width(std::min(most, clamp_))) - 16, 0, kLargestScale);
}

void ReceiveWindow::start(std::uint32_t segment_size, bool is_scaled, Instant now) {
  if (!is_scaled) scale_ = 0;
  segment_size_ = segment_size;
  clamp_ = std::min(widest(), std::size_t{UINT16_MAX} << scale_);
  // One segment's room is kept back, so that the window need not shrink for each that arrives.
  const std::size_t two_segments = 2 * std::size_t{segment_size};
  if (clamp_ > two_segments && clamp_ + segment_size > buffer() / 2)
    clamp_ = std::max(two_segments, buffer() / 2 - segment_size);
  limit_ = std::min(limit_, clamp_);
  most_read_in_round_ = std::min(limit_, std::size_t{kInitialWindow} * segment_size);
  round_start_ = now;
  make_room_for_reader();
}

void ReceiveWindow::make_room_for_reader() {
  const std::size_t wanted =
      std::min<std::size_t>(2 * options_.least_to_read.count, options_.host.tcp_rmem[2]);
  if (!options_.receive_buffer) grow_to(wanted);
}

void ReceiveWindow::grow_to(std::size_t size) {
  if (size <= buffer_) return;
  buffer_ = size;
  clamp_ = std::min(buffer_ / 2, asked_clamp_.value_or(Bytes{SIZE_MAX}).count);
}

void ReceiveWindow::on_options_changed() {
  make_room_for_reader();
  if (std::exchange(asked_clamp_, options_.window_clamp) == options_.window_clamp || !asked_clamp_) return;
  clamp_ = asked_clamp_->count;
  limit_ = std::min(limit_, clamp_);
}

std::size_t ReceiveWindow::free(const Content& content) const {
  const std::size_t used = content.bytes + content.bytes * kSegmentOverhead / segment_size_;
  return (buffer() - std::min(buffer(), used)) / 2;
}

std::size_t ReceiveWindow::wanted(const Content& content) const {
  const std::size_t segment = std::min<std::size_t>({content.segment_size, widest(), limit_});
  const std::size_t unit = std::size_t{1} << scale_;
  std::size_t room = free(content);
  if (is_filling(content)) {
    // A sliver of window would only bring tiny segments (RFC 1122).
    room -= room % unit;
    if (room < std::max(buffer() / 32, segment)) return 0;
  }
  room = std::min(room, limit_);
  return scale_ > 0 ? rounded_up(room, unit) : room - room % segment;
}

bool ReceiveWindow::has_opened(Offset next, const Content& content) const {
  const std::size_t left = end() - std::min(end(), next);
  return 2 * left <= clamp_ && wanted(content) >= std::max<std::size_t>(2 * left, 1);
}

std::uint16_t ReceiveWindow::offer(Offset next, const Content& content) {
  const std::size_t left = rounded_up(end() - std::min(end(), next), std::size_t{1} << scale_);
  offered_ = std::min(std::max(wanted(content), left), std::size_t{UINT16_MAX} << scale_);
  offered_from_ = next;
  return offered_ >> scale_;
}

bool ReceiveWindow::on_data(std::size_t size, Offset next, const Content& content, Instant now) {
  constexpr std::size_t kLeastForGrowth = 128;
  if (!timed_window_ || next >= timed_window_->first) {
    const Duration sample = timed_window_ ? std::max<Duration>(now - timed_window_->second, 1us) : 0s;
    if (round_trip_ == 0s || sample < round_trip_) round_trip_ = sample;
    timed_window_ = {next + offered_, now};
  }
  const std::size_t most = std::min(clamp_, free(content));
  if (size < kLeastForGrowth || limit_ >= most) return false;
  limit_ = std::min(most, limit_ + 2 * std::max<std::size_t>(size, segment_size_));
  return true;
}

void ReceiveWindow::on_echo(Duration round_trip) {
  round_trip_ = round_trip_ == 0s || round_trip < round_trip_ ? round_trip
                                                              : round_trip_ + (round_trip - round_trip_) / 8;
}

// The sender hears of the window a round trip late, and may have doubled its rate twice by then.
void ReceiveWindow::on_read(std::size_t size, Instant now) {
  read_in_round_ += size;
  if (round_trip_ == 0s || now - round_start_ < round_trip_) return;
  round_start_ = now;
  const std::size_t read = std::exchange(read_in_round_, 0);
  if (read <= most_read_in_round_) return;
  const double speed_up =
      static_cast<double>(read) / static_cast<double>(std::exchange(most_read_in_round_, read));
  if (options_.receive_buffer || !options_.host.tcp_moderate_rcvbuf) return;
  const double segments =
      std::floor((2 * static_cast<double>(read) / segment_size_ + 16) * (2 * speed_up - 1));
  const double for_each = 2.0 * segment_size_ + 88;
  grow_to(static_cast<std::size_t>(
      std::min(segments * for_each, static_cast<double>(options_.host.tcp_rmem[2]))));
}

void ReceiveWindow::describe(StreamStatistics& statistics) const {
  statistics.receive_scale = scale_;
  statistics.receive_buffer = {buffer()};
  statistics.window_limit = {limit_};
  statistics.read_in_round_trip = {most_read_in_round_};
  statistics.receiver_round_trip = round_trip_;
  statistics.advertised_segment_size = segment_size_;
}

}  // namespace vgrid::tcp
