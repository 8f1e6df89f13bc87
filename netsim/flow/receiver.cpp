// The receiving half of a Connection: the window, and when to acknowledge.
#include "netsim/flow/connection.h"

namespace vgrid::flow {

void Connection::take_chunk(const Segment& segment) {
  latest_number_ = segment.number;
  peers_round_trip_ = segment.senders_round_trip;
  if (segment.fin) peer_end_ = segment.offset + segment.bytes.size();
  const bool in_order = segment.offset == in_order_ && beyond_.empty();
  const auto take = [this](std::uint64_t offset, std::string_view bytes) {
    if (offset + bytes.size() <= in_order_) return;
    inbox_.append(bytes.substr(in_order_ - offset));
    in_order_ = offset + bytes.size();
  };
  if (segment.offset <= in_order_) {
    take(segment.offset, segment.bytes);
  } else if (std::string& kept = beyond_[segment.offset]; kept.size() < segment.bytes.size()) {
    kept = segment.bytes;
  }
  for (; !beyond_.empty() && beyond_.begin()->first <= in_order_; beyond_.erase(beyond_.begin()))
    take(beyond_.begin()->first, beyond_.begin()->second);
  if (in_order_ == peer_end_) {
    ++in_order_;
    peer_finished_ = true;
  }
  plan_acknowledgement(segment, in_order);
}

void Connection::plan_acknowledgement(const Segment& segment, bool in_order) {
  if (!last_data_ || now() - *last_data_ > timeout()) quick_acks_ = tcp::kQuickAcks;
  last_data_ = now();
  const std::uint64_t segments = (segment.bytes.size() + segment_ - 1) / segment_;
  unacknowledged_segments_ += segments;
  // Linux delays the acknowledgement of a short segment only where a reply is likely to carry it.
  const bool quick = !interactive_ && (quick_acks_ > 0 || segment.bytes.size() % segment_ != 0);
  if (quick) quick_acks_ -= std::min(quick_acks_, static_cast<int>(segments));
  if (!quick && in_order && !peer_end_ && unacknowledged_segments_ < 2) {
    plan(acknowledgement_, now() + tcp::kAckDelay, &Connection::acknowledge_late);
  } else if (segment.head_start == 0s) {
    acknowledge();
  } else {
    // A reader that keeps up would have taken most of the chunk by now, so it gets a moment to show that.
    acknowledge_as_of_ = now() - segment.head_start;
    const Duration moment = std::min(segment.head_start, peers_round_trip_ / 8) / 2;
    plan(acknowledgement_, std::min(now() + moment, acknowledgement_.time()), &Connection::acknowledge);
  }
}

void Connection::acknowledge_late() {
  interactive_ = false;
  acknowledge();
}

// The window never shrinks.
void Connection::describe_receipt(Segment& segment) {
  window_end_ = std::max(window_end_, in_order_ + inbox_.room(segment_));
  segment.window_end = window_end_;
  segment.in_order = in_order_;
  segment.latest_number = latest_number_;
  for (const auto& [offset, bytes] : beyond_) {
    const std::uint64_t end = offset + bytes.size() + (offset + bytes.size() == peer_end_ ? 1 : 0);
    if (segment.beyond.empty() || segment.beyond.back().second < offset)
      segment.beyond.emplace_back(offset, end);
    segment.beyond.back().second = std::max(segment.beyond.back().second, end);
  }
  const auto as_of = std::exchange(acknowledge_as_of_, std::nullopt);
  if (as_of && segment.number == 0) segment.lead = now() - *as_of;
  unacknowledged_segments_ = 0;
  acknowledgement_.cancel();
}

void Connection::consume(std::size_t size) {
  inbox_.consume(size, now(), std::max(round_trip_.value_or(0s), peers_round_trip_));
  if (ended_) return;
  const std::uint64_t promised = window_end_ - std::min(window_end_, in_order_);
  const bool opens = !peer_finished_ && inbox_.room(segment_) > 2 * promised;
  if (acknowledge_as_of_ ? inbox_.content().empty() : opens) acknowledge();
}

}  // namespace vgrid::flow
