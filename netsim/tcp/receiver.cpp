#include "netsim/tcp/receiver.h"

#include <algorithm>

namespace vgrid::tcp {
namespace {

constexpr Duration kAckDelay = 40ms;
constexpr std::size_t kMostQuickAcks = 16;

}  // namespace

using Arrival = Reassembly::Arrival;

void Receiver::start(std::uint32_t segment_size, bool is_scaled, Instant now) {
  own_segment_ = segment_size;
  peer_segment_ = std::max(std::min({segment_size, kDefaultSegment, window_.initial() / 2U}), 1U);
  started_ = now;
  window_.start(segment_size, is_scaled, now);
}

void Receiver::allow_quick_acks(std::size_t most) {
  const std::size_t half_window = (window_.end() - window_.offered_from()) / peer_segment_ / 2;
  quick_acks_ = std::max(quick_acks_, std::min(half_window > 0 ? half_window : 2, most));
}

void Receiver::note_size(const Segment& segment) {
  const auto size =
      static_cast<std::uint32_t>(std::min<std::size_t>(segment.payload.size(), segment.segment_size));
  if (size < peer_segment_ || segment.header.has(kPsh)) ++ends_of_writes_;
  peer_segment_ = std::min(std::max(peer_segment_, size), own_segment_);
}

// A short segment may have waited for the program, and would make the round trip seem longer.
void Receiver::note_echo(const Segment& segment, Instant now) {
  const auto& stamps = segment.header.timestamps;
  if (!stamps || std::exchange(last_echo_, stamps->echo) == stamps->echo ||
      segment.payload.size() < peer_segment_)
    return;
  if (const auto age = distance(stamps->echo, timestamp_at(now)); age >= 0)
    window_.on_echo(std::max(age, 1) * 1ms);
}

void Receiver::note_congestion(const Segment& segment, Instant now) {
  if (segment.header.has(kCwr)) {
    echoes_congestion_ = false;
    demand_ack(now);
  }
  if (segment.ecn != Ecn::congested || std::exchange(echoes_congestion_, true)) return;
  allow_quick_acks(2);
  is_interactive_ = false;
}

void Receiver::on_data(Offset start, const Segment& segment, Instant now, Duration timeout) {
  const Arrival arrival = reassembly_.add(start, segment.payload, segment.header.has(kFin));
  const bool is_in_order = arrival == Arrival::in_order || arrival == Arrival::fills_gap;
  if (!segment.payload.empty()) segments_ += segment.count();
  note_congestion(segment, now);
  if (arrival == Arrival::duplicate) {
    allow_quick_acks(kMostQuickAcks);
    is_interactive_ = false;
    return demand_ack(now);
  }
  if (!segment.payload.empty()) {
    note_size(segment);
    if (is_in_order && (!last_data_ || now - *last_data_ > timeout)) allow_quick_acks(kMostQuickAcks);
    if (is_in_order) last_data_ = now;
    if (window_.on_data(segment.payload.size(), reassembly_.next(), content(), now)) quick_acks_ |= 1;
    note_echo(segment, now);
  }
  if (!is_in_order) out_of_order_ += segment.count();
  beyond_gap_ = is_in_order ? 0 : beyond_gap_ + segment.count();
  plan_ack(arrival, segment.count(), now);
}

void Receiver::plan_ack(Arrival arrival, std::size_t segments, Instant now) {
  const bool is_quick = quick_acks_ > 0 && !is_interactive_;
  quick_acks_ -= std::min(quick_acks_, segments - 1);
  if (is_quick || arrival == Arrival::fills_gap || arrival == Arrival::begins_block || reassembly_.has_fin())
    return demand_ack(now);
  if (arrival == Arrival::extends_block) {
    // After the three duplicate acknowledgements that start a recovery, Linux sends them in batches.
    constexpr std::size_t kLargestBatch = 44;
    unacknowledged_beyond_gap_ += segments;
    const bool waits = beyond_gap_ > 3 + segments - 1 && unacknowledged_beyond_gap_ <= kLargestBatch;
    ack_due_ = std::min(ack_due_, now + (waits ? std::min<Duration>(window_.round_trip() / 20, 1ms) : 0s));
    return;
  }
  // If the window would shrink, the acknowledgement waits until the program has read.
  const bool is_reader_waiting = reassembly_.bytes_in_order() - read_ < options_.least_to_read.count;
  if (owes_two_segments() && (is_reader_waiting || !window_.would_shrink(content()))) return demand_ack(now);
  if (ack_due_ != kNever) return;
  ack_due_ = now + kAckDelay;
  is_ack_delayed_ = true;
}

void Receiver::on_read(std::size_t size, Instant now) {
  read_ += size;
  window_.on_read(size, now);
  const bool has_read_message = content().bytes == 0 && ends_of_writes_ > (is_interactive_ ? 1 : 0);
  const bool is_owed = ack_due_ != kNever && (owes_two_segments() || has_read_message);
  if (is_owed || (!reassembly_.has_fin() && window_.has_opened(reassembly_.next(), content())))
    demand_ack(now);
}

void Receiver::set_quick_ack(bool is_on, Instant now) {
  is_interactive_ = !is_on;
  if (is_on && ack_due_ != kNever) demand_ack(now);
}

std::uint16_t Receiver::on_segment_out(bool has_data, Instant now) {
  if (has_data && last_data_ && now - *last_data_ < kAckDelay) is_interactive_ = true;
  if (!has_data || !reassembly_.has_sacks()) {
    if (ack_due_ != kNever && quick_acks_ > 0) --quick_acks_;
    ack_due_ = kNever;
    is_ack_delayed_ = false;
    ends_of_writes_ = 0;
    unacknowledged_beyond_gap_ = 0;
  }
  if (window_.is_filling(content())) quick_acks_ = 0;
  return window_.offer(reassembly_.next(), content());
}

void Receiver::describe(StreamStatistics& statistics, Instant now) const {
  window_.describe(statistics);
  statistics.received = {reassembly_.next() - 1};
  statistics.data_segments_in = segments_;
  statistics.out_of_order = out_of_order_;
  statistics.peer_segment_size = peer_segment_;
  statistics.ack_delay = last_data_ ? kAckDelay : 0s;
  statistics.since_data = now - last_data_.value_or(started_);
  statistics.acks_quickly = !is_interactive_;
}

}  // namespace vgrid::tcp
