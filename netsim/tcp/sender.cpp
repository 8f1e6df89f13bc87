#include "netsim/tcp/sender.h"

#include "core/ids.h"

namespace vgrid::tcp {
namespace {

constexpr int kOrphanRetries = 8;

/// Linux gives up after the time that so many retries would take with the shortest timeout.
Duration time_for_retries(std::int64_t retries) {
  Duration sum{};
  for (int retry = 0; retry <= retries; ++retry) sum += backed_off(kTimeoutMargin, retry);
  return sum;
}

}  // namespace

Sender::Sender(const StreamOptions& options, const Agreement& agreement, RandomStream& random, Instant now,
               Transmitter::Output output)
    : options_(options),
      random_(random),
      agreed_segment_size_(agreement.segment_size),
      segment_size_(agreement.segment_size),
      window_end_(1 + agreement.peer_window),
      buffer_(options),
      algorithm_(options.host.tcp_congestion_control),
      recovery_(context(), control_),
      transmitter_({context(), options, buffer_, recovery_, control_, window_end_}, agreement.uses_ecn, now,
                   std::move(output)),
      limit_since_(now) {
  if (agreement.round_trip) {
    rtt_.add(*agreement.round_trip, {1, 1});
    rtt_.note_latest(*agreement.round_trip, now);
  }
  note_peer_window(agreement.peer_window);
  control_ = CongestionControl::make(context(), now);
  // One timeout may only mean that the path is long.
  if (agreement.timeouts > 1) control_->set_window(1);
  grow_buffer();
}

CongestionControl::Context Sender::context() { return {board_, rtt_, segment_size_, options_.host, random_}; }

// Neither a segment nor a block takes more than half of the peer's widest window.
void Sender::note_peer_window(std::size_t window) {
  constexpr std::size_t kLeastSegment = 48;
  widest_peer_window_ = std::max(widest_peer_window_, window);
  const std::size_t most = std::max(
      widest_peer_window_ > kDefaultSegment ? widest_peer_window_ / 2 : widest_peer_window_, kLeastSegment);
  segment_size_ = std::min<std::size_t>(agreed_segment_size_, most);
  buffer_.set_sizes(
      segment_size_,
      std::max<std::size_t>(std::min<std::size_t>(most, kLargestBurst) / segment_size_, 1) * segment_size_);
}

void Sender::grow_buffer() {
  const std::uint64_t windows = algorithm_ == Congestion::bbr ? 3 : 2;
  buffer_.grow_for(windows * std::max(control_->window(), kInitialWindow), agreed_segment_size_);
}

// A real writer takes time to fill the buffer, and also fills what is acknowledged meanwhile. One that took
// no time would fall short of the window in every round trip. So if all of a full buffer has been sent, the
// writer is woken a little later, even if less than a third is free.
void Sender::make_room_for_writer(Instant now) {
  if (board_.in_flight() < control_->window()) grow_buffer();
  if (has_used_all_room_ && buffer_.unsent() < segment_size_)
    refill_due_ = std::min(refill_due_, now + rtt_.least() / 32);
  if (buffer_.is_writable(0)) has_filled_buffer_ = has_used_all_room_ = false;
}

void Sender::write(const ByteRope& bytes, Instant now) {
  const bool was_empty = buffer_.unsent() == 0;
  transmitter_.note_write(now, was_empty, buffer_.append(bytes));
  push(now);
  has_filled_buffer_ = has_filled_buffer_ || !buffer_.is_writable(0);
  if (room() > 0) return;
  has_used_all_room_ = true;
  is_refilling_ = false;
}

void Sender::finish(Instant now) {
  transmitter_.finish();
  push(now);
}

void Sender::on_options_changed(Instant now) {
  if (std::exchange(algorithm_, options_.host.tcp_congestion_control) != options_.host.tcp_congestion_control)
    control_ = CongestionControl::make(context(), now, control_.get());
  push(now);
}

void Sender::on_ack(const Feedback& feedback, Instant now) {
  window_probes_ = 0;
  window_end_ = std::max(window_end_, feedback.window_end);
  note_peer_window(feedback.window_end - feedback.in_order);
  if (board_.empty() && !feedback.duplicate) return;

  const std::uint32_t in_flight_before = board_.in_flight();
  const auto receipt = board_.acknowledge(feedback.in_order, feedback.sacks, now, rtt_.least());
  buffer_.acknowledge(board_.acknowledged());
  if (feedback.echoes_congestion) delivered_with_mark_ += receipt.delivered;
  measure(receipt, feedback, now);
  control_->on_round_trip(receipt, now);
  const std::uint32_t lost = recovery_.on_ack(feedback, receipt.advances, now);
  control_->on_ack({now, receipt, recovery_.phase(), lost, in_flight_before, transmitter_.next_release()});
  if (has_filled_buffer_) make_room_for_writer(now);

  if (receipt.advances) {
    timeouts_ = 0;
    stalled_since_ = kNever;
    timeout_due_ = board_.empty() ? kNever : now + timeout();
  }
  if (receipt.advances || !recovery_.may_probe_tail()) plan_tail_probe(now);
}

void Sender::measure(const Scoreboard::Receipt& receipt, const Feedback& feedback, Instant now) {
  std::optional<Duration> sample = receipt.longest_round_trip;
  // The echoed timestamp tells which copy of a repeated segment has arrived.
  if (!sample && receipt.advances && feedback.echoed_timestamp) {
    if (const auto age = distance(*feedback.echoed_timestamp, timestamp_at(now)); age >= 0)
      sample = std::max(age, 1) * 1ms;
  }
  if (!sample) return;
  rtt_.add(*sample, {board_.acknowledged(), board_.sent()});
  if (receipt.shortest_round_trip) rtt_.note_latest(*receipt.shortest_round_trip, now);
  doublings_ = 0;
}

void Sender::push(Instant now) {
  const bool was_empty = board_.empty();
  const Transmitter::Sent sent = transmitter_.push(now);
  if (was_empty && sent.new_data) {
    doublings_ = 0;
    stalled_since_ = kNever;
  }
  const bool restarts = sent.first_again || (sent.new_data && (was_empty || tail_probe_due_ != kNever));
  if (restarts) timeout_due_ = within_user_timeout(now + timeout());
  if (sent.new_data) plan_tail_probe(now);
  if (!board_.empty() || !transmitter_.is_stopped_by_peer()) {
    window_probe_due_ = kNever;
  } else if (window_probe_due_ == kNever) {
    window_probe_due_ = within_user_timeout(now + timeout());
  }
  note_limit(now);
}

// The acknowledgement of a single segment may be delayed.
void Sender::plan_tail_probe(Instant now) {
  tail_probe_due_ = kNever;
  if (board_.empty() || !recovery_.may_probe_tail() || !rtt_.has_sample()) return;
  const Duration margin = board_.outstanding() == 1 ? kTimeoutMargin : 2ms;
  // Linux rounds this up to its tick of 4 ms.
  const Duration wait = std::chrono::ceil<std::chrono::duration<std::int64_t, std::ratio<1, 250>>>(
      2 * rtt_.smoothed() + margin);
  tail_probe_due_ = std::min(now + wait, timeout_due_);
}

Instant Sender::deadline() const {
  return std::min({refill_due_, timeout_due_, tail_probe_due_, recovery_.reordering_deadline(),
                   transmitter_.next_push()});
}

Sender::Verdict Sender::on_timer(Instant now) {
  Verdict verdict = Verdict::go_on;
  if (now >= refill_due_) {
    refill_due_ = kNever;
    is_refilling_ = true;
  }
  if (now >= recovery_.reordering_deadline()) {
    recovery_.on_reordering_timeout(now);
    plan_tail_probe(now);
  } else if (now >= tail_probe_due_) {
    probe_tail(now);
  } else if (now >= timeout_due_) {
    verdict = on_timeout(now);
  } else if (now >= window_probe_due_) {
    verdict = probe_window(now);
  }
  if (verdict != Verdict::give_up) push(now);
  return verdict;
}

// New data serves as a probe just as well.
void Sender::probe_tail(Instant now) {
  const bool repeats = transmitter_.is_stopped_by_peer() || !transmitter_.force_new_segment(now);
  if (!repeats || transmitter_.repeat_last_segment(now)) recovery_.note_tail_probe(repeats);
  tail_probe_due_ = kNever;
  timeout_due_ = now + timeout();
}

Instant Sender::within_user_timeout(Instant time) const {
  return options_.user_timeout > 0s ? std::min(time, later(stalled_since_, options_.user_timeout)) : time;
}

Sender::Verdict Sender::on_timeout(Instant now) {
  stalled_since_ = std::min(stalled_since_, now);
  const Duration patience = options_.user_timeout > 0s
                                ? options_.user_timeout
                                : time_for_retries(is_orphan_ ? kOrphanRetries : options_.host.tcp_retries2);
  if (now - stalled_since_ >= patience) return Verdict::give_up;
  recovery_.on_timeout(now, timeouts_++ == 0);
  // TCP_THIN_LINEAR_TIMEOUTS is for a stream with too few segments in flight to find a loss in any other way.
  const bool is_thin = options_.has_linear_timeouts && board_.outstanding() < 4 && timeouts_ <= 6;
  if (!is_thin) ++doublings_;
  timeout_due_ = within_user_timeout(now + timeout());
  return Verdict::go_on;
}

// The peer's word that its window has opened may have been lost.
Sender::Verdict Sender::probe_window(Instant now) {
  window_probe_due_ = kNever;
  stalled_since_ = std::min(stalled_since_, now);
  if (within_user_timeout(kNever) <= now || window_probes_ >= options_.host.tcp_retries2 ||
      (is_orphan_ && timeout() == kLongestTimeout))
    return Verdict::give_up;
  if (transmitter_.force_new_segment(now)) {
    timeout_due_ = now + timeout();
    return Verdict::go_on;
  }
  ++window_probes_;
  ++doublings_;
  return Verdict::probe_window;
}

void Sender::note_limit(Instant now) {
  time_by_limit_.at(index(limit_)) += now - std::exchange(limit_since_, now);
  limit_ = is_idle() ? Limit::idle : Limit::network;
  if (transmitter_.is_stopped_by_peer()) limit_ = Limit::peer_window;
  if (has_filled_buffer_ && has_sent_all()) limit_ = Limit::send_buffer;
}

void Sender::describe(StreamStatistics& statistics, Instant now) const {
  transmitter_.describe(statistics, now);
  statistics.phase = recovery_.phase();
  statistics.timeouts = timeouts_;
  statistics.probes = window_probes_;
  statistics.round_trip = rtt_.smoothed();
  statistics.round_trip_variation = rtt_.deviation();
  statistics.least_round_trip = rtt_.least();
  statistics.retransmission_timeout = timeout();
  statistics.segment_size = segment_size_;
  statistics.congestion_window = control_->window();
  statistics.slow_start_threshold = control_->threshold();
  statistics.outstanding = board_.outstanding();
  statistics.sacked = board_.sacked();
  statistics.lost = board_.to_repeat() + board_.repeated();
  statistics.retransmitted = board_.repeated();
  statistics.delivered = board_.delivery().delivered();
  statistics.delivered_with_mark = delivered_with_mark_;
  statistics.reported_duplicates = recovery_.reported_duplicates();
  statistics.reorderings = board_.reorderings();
  statistics.peer_window = {window_end_ - std::min(window_end_, board_.acknowledged())};
  statistics.send_buffer = {buffer_.size()};
  statistics.acknowledged = {board_.acknowledged() - 1};
  const DeliveryRate::Sample& rate = board_.delivery().latest();
  statistics.delivery_rate = {static_cast<std::uint64_t>(8 * rate.segments_per_second * segment_size_)};
  statistics.was_application_limited = rate.is_application_limited;
  auto times = time_by_limit_;
  times.at(index(limit_)) += now - limit_since_;
  statistics.limited_by_peer_window = times[index(Limit::peer_window)];
  statistics.limited_by_send_buffer = times[index(Limit::send_buffer)];
  statistics.busy =
      times[index(Limit::network)] + statistics.limited_by_peer_window + statistics.limited_by_send_buffer;
}

}  // namespace vgrid::tcp
