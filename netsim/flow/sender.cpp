// The sending half of a Connection: what may be sent, and what an acknowledgement means.
#include <algorithm>

#include "netsim/flow/connection.h"

namespace vgrid::flow {

std::size_t Connection::send_room() const {
  if (!established_ || ended_ || finishing_) return 0;
  const std::size_t capacity = tcp::send_capacity(options_, widest_window_);
  return capacity - std::min(capacity, written_ - acknowledged_);
}

void Connection::send(std::string_view bytes) {
  outbox_.append(bytes);
  queue_bytes(bytes.size());
}

void Connection::finish_sending() {
  if (!ended_ && !std::exchange(finishing_, true)) queue_bytes(1);
}

void Connection::queue_bytes(std::uint64_t size) {
  if (written_ == acknowledged_) {
    last_progress_ = now();
    // An idle connection's window halves for each timeout that has passed (RFC 2861).
    if (const auto halvings = std::min<std::int64_t>((now() - last_sent_) / timeout(), 31); halvings > 0) {
      threshold_ = std::max(threshold_, window_ / 4 * 3);
      window_ = std::max(window_ >> halvings, std::min(window_, tcp::kInitialWindow));
    }
  }
  if (written_ == sent_) corked_until_ = now() + tcp::kCorkLimit;
  if (last_data_ && now() - *last_data_ < tcp::kAckDelay) interactive_ = true;
  written_ += size;
  push();
}

std::uint64_t Connection::sendable(std::uint64_t room) const {
  const std::uint64_t unsent = written_ - sent_;
  const std::uint64_t window = peer_window_end_ - std::min(peer_window_end_, sent_);
  const std::uint64_t size = std::min({unsent, room, window});
  const std::uint64_t whole = size - size % segment_;
  // A sliver of window is used only when no acknowledgement will come to widen it.
  if (size < unsent) return whole == 0 && size == window && sent_ == acknowledged_ ? size : whole;
  // Nagle's rule, in Minshall's form: one short segment in flight at a time.
  const bool waits =
      options_.cork ? now() < corked_until_ : !options_.no_delay && short_segment_end_ > acknowledged_;
  return waits && !finishing_ ? whole : size;
}

void Connection::push_over(Instant first_at, Instant last_at) {
  const auto room = [this] {
    const std::uint64_t window = std::uint64_t{window_} * segment_;
    return window - std::min(window, in_network());
  };
  while (!lost_.empty() && room() >= segment_) {
    Span& lost = lost_.front();
    const std::uint64_t start = std::clamp(acknowledged_, lost.offset, lost.end());
    const std::uint64_t size = std::min(lost.end() - start, room() / segment_ * segment_);
    if (size > 0) outflow_.add({start, size, now(), now(), true});
    retransmissions_ += (size + segment_ - 1) / segment_;
    lost = {start + size, lost.end() - start - size};
    if (lost.size == 0) lost_.pop_front();
  }
  if (const std::uint64_t size = lost_.empty() ? sendable(room()) : 0) {
    outflow_.add({sent_, size, first_at, last_at});
    sent_ += size;
    last_sent_ = now();
    if (size % segment_ != 0) short_segment_end_ = sent_;
    if (in_network() >= peak_flight_ || acknowledged_ >= peak_until_) {
      peak_flight_ = in_network();
      peak_until_ = sent_;
    }
  }
  outflow_.note_flight(in_network());
  if (sent_ < written_ && options_.cork && now() < corked_until_)
    plan(cork_, corked_until_, &Connection::push);
  if (sent_ == written_ || sent_ > acknowledged_ || peer_window_end_ > sent_) {
    probes_ = 0;
    persistence_.cancel();
  } else if (!persistence_.pending()) {
    const Duration pause = std::min(timeout() * (1 << std::min(probes_++, 10)), tcp::kLongestTimeout);
    plan(persistence_, now() + pause, &Connection::probe_window);
  }
}

void Connection::probe_window() {
  if (++unanswered_probes_ > tcp::kRetries) {
    end(ETIMEDOUT);
    conclude();
    return;
  }
  transmit({Segment::Kind::probe});
  push();
}

void Connection::depart(Chunk chunk) {
  // A repetition may turn out to be needless.
  const std::uint64_t start = std::clamp(acknowledged_, chunk.offset, chunk.end());
  chunk.size = chunk.end() - start;
  chunk.offset = start;
  if (chunk.size > 0) {
    flying_.push_back({chunk, ++chunks_sent_, now()});
    flying_bytes_ += chunk.size;
  }
  if (chunk.size > 0 && !chunk.lost) {
    // TCP acknowledges every second segment.
    const double head = std::min(2.0 * segment_ / static_cast<double>(chunk.size), 1.0);
    transmit({.number = chunks_sent_,
              .offset = start,
              .bytes = std::string(outbox_.content().substr(start - acknowledged_, chunk.size)),
              .fin = finishing_ && chunk.end() == written_,
              .head_start = scaled(chunk.took, 1 - head),
              .senders_round_trip = round_trip_.value_or(0s)});
  }
  if (!resetting_) {
    if (chunk.size == 0) push();
    watch_flights();
  } else if (outflow_.backlog() == 0) {
    transmit({Segment::Kind::reset});
    end(error_);
  }
}

// A chunk is lost once one that was sent after it has arrived, as with Linux's RACK.
void Connection::take_acknowledgement(const Segment& segment) {
  peer_window_end_ = std::max(peer_window_end_, segment.window_end);
  const bool was_recovering = acknowledged_ < recovery_end_ && !timed_out_;
  if (segment.in_order > acknowledged_) {
    outbox_.drop(std::min(segment.in_order - acknowledged_, outbox_.content().size()));
    acknowledged_ = segment.in_order;
    last_progress_ = now();
    backoffs_ = 0;
    if (acknowledged_ >= recovery_end_) timed_out_ = false;
  }
  const Instant last_ack = now() + segment.lead;
  Instant first_ack = now();
  const auto is_settled = [&](const Flight& flight) {
    return flight.number <= segment.latest_number || flight.end() <= acknowledged_;
  };
  for (; !flying_.empty() && is_settled(flying_.front()); flying_.pop_front()) {
    const Flight& flight = flying_.front();
    flying_bytes_ -= flight.size;
    const bool arrived =
        flight.end() <= acknowledged_ || std::ranges::any_of(segment.beyond, [&](const auto& range) {
          return range.first <= std::max(flight.offset, acknowledged_) && flight.end() <= range.second;
        });
    const bool is_news = std::min(acknowledged_, flight.offset) >= recovery_end_;
    if (is_news && (!arrived || flight.overflowed)) narrow();
    if (!arrived && is_news) {
      // The first repair does not wait for room in the window.
      outflow_.add({flight.offset, flight.size, now(), now(), true});
      retransmissions_ += (flight.size + segment_ - 1) / segment_;
    } else if (!arrived) {
      lost_.push_back(flight);
    } else {
      first_ack = std::min(first_ack, last_ack - flight.took);
      if (flight.number == segment.latest_number) measure(last_ack - flight.last_at);
      const bool recovers = was_recovering || (acknowledged_ < recovery_end_ && !timed_out_);
      if (!recovers && !flight.held_back) widen(flight, last_ack - flight.took, last_ack);
    }
  }
  push_over(first_ack, last_ack);
  watch_flights();
}

void Connection::narrow() {
  window_ = threshold_ = congestion_.threshold_after_loss(window_);
  recovery_end_ = sent_;
}

// RFC 6298.
void Connection::measure(Duration round_trip) {
  round_trip = std::max<Duration>(round_trip, 1us);
  variation_ = round_trip_ ? (3 * variation_ + abs(round_trip - *round_trip_)) / 4 : round_trip / 2;
  least_round_trip_ = round_trip_ ? std::min(least_round_trip_, round_trip) : round_trip;
  round_trip_ = (7 * round_trip_.value_or(round_trip) + round_trip) / 8;
}

// Slow start ends by the timing of single acknowledgements, so these are gone through one by one. A window
// that is not being used does not grow.
void Connection::widen(const Flight& flight, Instant first_ack, Instant last_ack) {
  const auto segments = static_cast<std::uint32_t>((flight.size + segment_ - 1) / segment_);
  std::uint32_t done = 0;
  while (done < segments && window_ < threshold_ && std::uint64_t{window_} * segment_ < 2 * peak_flight_) {
    const std::uint32_t step = std::min(segments - done, 2U);
    done += step;
    const double part = static_cast<double>(done) / segments;
    const Instant at = first_ack + scaled(last_ack - first_ack, part);
    if (std::min(flight.offset + std::uint64_t{done} * segment_, flight.end()) > round_end_) {
      round_end_ = sent_;
      congestion_.begin_round(at);
    }
    if (congestion_.finds_path_full(window_, at,
                                    at - flight.first_at - scaled(flight.last_at - flight.first_at, part)))
      threshold_ = window_;
    window_ = std::min(window_ + step, threshold_);
  }
  if (window_ >= threshold_ && std::uint64_t{window_ - 1} * segment_ < peak_flight_)
    window_ += congestion_.growth(window_, segments - done, now(), round_trip_.value_or(tcp::kFirstTimeout));
  widest_window_ = std::max(widest_window_, std::size_t{window_} * segment_);
}

Duration Connection::timeout() const {
  const Duration first =
      round_trip_ ? *round_trip_ + std::max(tcp::kTimeoutMargin, 4 * variation_) : tcp::kFirstTimeout;
  return std::min(scaled(first, 1 << std::min(backoffs_, 10)), std::max(first, tcp::kLongestTimeout));
}

Instant Connection::timeout_due() const {
  return std::max(flying_.front().left_at, last_progress_) + timeout();
}

Instant Connection::tail_probe_due() const {
  if (!round_trip_ || acknowledged_ < std::max(recovery_end_, probed_until_) || outflow_.backlog() > 0)
    return kNever;
  return std::max(flying_.back().left_at, last_progress_) +
         tcp::tail_probe_delay(*round_trip_, flying_bytes_ <= segment_);
}

// The timer is left to run early, as most chunks are acknowledged long before it.
void Connection::watch_flights() {
  if (flying_.empty()) return;
  const Instant due = std::min(timeout_due(), tail_probe_due());
  if (due < retransmission_.time()) plan(retransmission_, due, &Connection::check_flights);
}

void Connection::check_flights() {
  if (flying_.empty()) return;
  if (now() < timeout_due()) {
    if (now() >= tail_probe_due()) {
      probed_until_ = sent_;
      const std::uint64_t size = std::min<std::uint64_t>(flying_.back().size, segment_);
      outflow_.add({flying_.back().end() - size, size, now(), now(), true});
      ++retransmissions_;
    }
    watch_flights();
    return;
  }
  const bool overdue = options_.user_timeout > 0s && now() - last_progress_ >= options_.user_timeout;
  if (overdue || backoffs_ == tcp::kRetries) {
    end(ETIMEDOUT);
    conclude();
    return;
  }
  if (!timed_out_ && acknowledged_ >= recovery_end_) narrow();
  congestion_.start_over();
  timed_out_ = true;
  recovery_end_ = sent_;
  round_end_ = 0;
  window_ = 1;
  ++backoffs_;
  for (const Flight& flight : std::exchange(flying_, {})) lost_.push_back(flight);
  flying_bytes_ = 0;
  std::ranges::sort(lost_, {}, &Span::offset);
  push();
}

}  // namespace vgrid::flow
