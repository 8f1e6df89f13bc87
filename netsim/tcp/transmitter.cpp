#include "netsim/tcp/transmitter.h"

namespace vgrid::tcp {

std::uint32_t Transmitter::room_in_flight() const {
  return parts_.control->window() - std::min(parts_.control->window(), board_.in_flight());
}

bool Transmitter::is_stopped_by_peer() const {
  return has_unsent() && room_at_peer() < std::clamp<std::size_t>(parts_.buffer.next_block(), 1, segment());
}

double Transmitter::rate() const {
  const double wanted = parts_.control->rate() * segment();
  const auto& limit = parts_.options.max_pacing_rate;
  return std::max(limit ? std::min(wanted, static_cast<double>(limit->per_second) / 8) : wanted, 1.0);
}

// A burst holds a millisecond's worth of data, and more on a short path, where a loss is soon mended.
std::uint32_t Transmitter::segments_in_burst() const {
  const RttEstimator& rtt = parts_.context.rtt;
  const auto halvings = rtt.has_sample() ? std::min<std::int64_t>(rtt.least() / 512us, 31) : 31;
  const double size = std::min<double>(rate() / 1024 + (kLargestBurst >> halvings), kLargestBurst);
  const bool is_slow = parts_.control->needs_pacing() && 8 * rate() < 1.2e6;
  return std::max(static_cast<std::uint32_t>(size) / segment(), is_slow ? 1U : 2U);
}

// To hold segments at the receiver lengthens the round trip, which slows a sender whose window is the limit.
// So the wait must be tiny beside the round trip, unless a queue keeps the path busy meanwhile. In slow
// start, HyStart must still see acknowledgements come close together.
Duration Transmitter::harmless_wait() const {
  const RttEstimator& rtt = parts_.context.rtt;
  const Duration longest = parts_.control->window() < parts_.control->threshold() ? 1ms : 8ms;
  return std::min(std::max(rtt.least() / 128, (rtt.latest() - rtt.least()) / 4), longest);
}

void Transmitter::note_write(Instant now, bool was_empty, bool has_filled_block) {
  constexpr Duration kLongestCork = 200ms;
  if (was_empty) corked_until_ = now + kLongestCork;
  is_urgent_ = has_filled_block;
  if (was_empty && room_in_flight() > 0 && board_.to_repeat() == 0 && !throttle_.has_data_in_host(now))
    board_.delivery().note_application_limit(board_.in_flight());
}

Transmitter::Sent Transmitter::push(Instant now) {
  next_push_ = kNever;
  Sent sent;
  while (board_.to_repeat() > 0 && room_in_flight() > 0 && !is_throttled(kLargestBurst, now)) {
    const auto repetition = board_.repeat_lost(std::min(room_in_flight(), segments_in_burst()), now);
    parts_.recovery.note_repetition(repetition.segments, now);
    sent.first_again = sent.first_again || repetition.range.start == board_.acknowledged();
    send_again(repetition, now);
  }
  bool is_window_full = false;
  while (has_unsent() && board_.to_repeat() == 0) {
    if (board_.in_flight() == 0 && !is_stopped_by_peer())
      parts_.control->on_restart(now, now - std::exchange(last_sent_, now));
    const auto size = size_of_next_burst(now, is_window_full);
    is_urgent_ = false;
    if (!size || is_throttled(*size, now)) break;
    send_new(*size, now);
    sent.new_data = true;
  }
  is_window_full = is_window_full || room_in_flight() == 0;
  if (sent.new_data || is_window_full)
    parts_.control->on_pause(now, is_window_full, !parts_.buffer.is_writable(0));
  return sent;
}

std::optional<std::size_t> Transmitter::size_of_next_burst(Instant now, bool& is_window_full) {
  const std::size_t block = parts_.buffer.next_block();
  if (is_stopped_by_peer()) return std::nullopt;
  if (block == 0) return 0;
  if (room_in_flight() == 0) return std::nullopt;
  const bool is_last = block == parts_.buffer.unsent();
  if (block <= segment())
    return block < segment() && is_last && holds_short_segment(now) ? std::nullopt : std::optional(block);

  const std::size_t by_flight = std::size_t{room_in_flight()} * segment();
  if (!is_urgent_ && awaits_larger_burst(now)) {
    is_window_full = by_flight < room_at_peer() && by_flight <= block;
    return std::nullopt;
  }
  // Two bursts in flight keep acknowledgements coming.
  const std::size_t segments = std::min(segments_in_burst(), std::max(parts_.control->window() / 2, 1U));
  const std::size_t size = std::min({block, by_flight, room_at_peer(), segments * segment()});
  return size % segment() != 0 && holds_short_segment(now) ? size - size % segment() : size;
}

// Nagle's algorithm is in Minshall's form: one short segment may be in flight.
bool Transmitter::holds_short_segment(Instant now) {
  if (is_finishing_) return false;
  if (parts_.options.cork && now < corked_until_) {
    next_push_ = std::min(next_push_, corked_until_);
    return true;
  }
  return !parts_.options.no_delay && short_segment_end_ > board_.acknowledged();
}

// A sender with room for only a small burst waits for the next acknowledgement, if that is about to come.
bool Transmitter::awaits_larger_burst(Instant now) const {
  if (parts_.recovery.phase() >= CongestionPhase::recovery || board_.bursts() == 0 ||
      now - throttle_.release() > 1ms)
    return false;
  const std::size_t block = parts_.buffer.next_block();
  const std::size_t room = std::min(std::size_t{room_in_flight()} * segment(), room_at_peer());
  const std::size_t window =
      std::min(std::size_t{parts_.control->window()} * segment(), parts_.window_end - board_.acknowledged());
  const bool is_complete = block < parts_.buffer.unsent() || is_finishing_;
  if (room >= std::min(std::size_t{segments_in_burst()} * segment(), window / 3) ||
      (is_complete && room >= block))
    return false;
  const Duration round_trip = parts_.context.rtt.smoothed();
  return board_.first_sent_at() + round_trip - now <= std::min<Duration>(round_trip / 2, 1ms);
}

bool Transmitter::is_throttled(std::size_t size, Instant now) {
  const Instant paced = is_paced() ? throttle_.release() : now;
  const Instant due = std::max(paced, board_.bursts() > 1 ? throttle_.room_in_host(size, rate(), now) : now);
  if (due > now) next_push_ = std::min(next_push_, due);
  return due > now;
}

bool Transmitter::force_new_segment(Instant now) {
  if (!has_unsent() || room_at_peer() == 0) return false;
  send_new(std::min<std::size_t>({parts_.buffer.next_block(), segment(), room_at_peer()}), now);
  return true;
}

bool Transmitter::repeat_last_segment(Instant now) {
  const auto repetition = board_.repeat_last(now);
  if (repetition) send_again(*repetition, now);
  return repetition.has_value();
}

void Transmitter::send_new(std::size_t size, Instant now) {
  const Offset start = board_.sent();
  const bool is_last = size == parts_.buffer.unsent();
  has_sent_fin_ = is_finishing_ && is_last && size < room_at_peer();
  Segment burst{.payload = parts_.buffer.bytes({start, start + size}), .segment_size = segment()};
  burst.header.flags = (has_sent_fin_ ? kFin : 0) | (is_last && size > 0 ? kPsh : 0);
  if (uses_ecn_ && size > 0) {
    burst.ecn = Ecn::capable;
    if (parts_.recovery.take_news_of_reduction()) burst.header.flags |= kCwr;
  }
  parts_.buffer.note_sent(size);
  board_.add(size, has_sent_fin_, segment(), now);
  if (size % segment() != 0) short_segment_end_ = board_.sent();
  transmit(start, std::move(burst), now);
}

void Transmitter::send_again(const Scoreboard::Repetition& repetition, Instant now) {
  Segment burst{.payload = parts_.buffer.bytes(repetition.range), .segment_size = repetition.segment_size};
  if (repetition.range.end > parts_.buffer.end()) burst.header.flags = kFin;
  repeated_segments_ += repetition.segments;
  repeated_bytes_.count += burst.payload.size();
  transmit(repetition.range.start, std::move(burst), now);
}

void Transmitter::transmit(Offset start, Segment segment, Instant now) {
  const std::size_t size = segment.payload.size();
  parts_.control->on_sent(segment.count());
  segments_ += size > 0 ? segment.count() : 0;
  bytes_.count += size;
  last_sent_ = now;
  segment.may_wait = harmless_wait();
  // Beside a window beyond all that stock Linux allows, a burst is too small to matter.
  constexpr std::uint32_t kLargeWindow = 4096;
  segment.is_in_slow_start = parts_.control->is_doubling() && parts_.control->window() < kLargeWindow;
  // The first window is not paced.
  const bool is_spaced = is_paced() && segments_ >= kInitialWindow;
  const Duration spacing = is_spaced ? scaled(1s, static_cast<double>(size) / rate()) : 0s;
  throttle_.note_burst(size, now, output_(start, std::move(segment)), spacing);
}

void Transmitter::describe(StreamStatistics& statistics, Instant now) const {
  statistics.data_segments_out = segments_;
  statistics.retransmissions = repeated_segments_;
  statistics.sent = bytes_;
  statistics.repeated = repeated_bytes_;
  statistics.since_sending = now - last_sent_;
  statistics.pacing_rate = {static_cast<std::uint64_t>(8 * rate())};
  statistics.unsent = {parts_.buffer.unsent() + (is_finishing_ && !has_sent_fin_)};
  statistics.unacknowledged = {parts_.buffer.end() + is_finishing_ - board_.acknowledged()};
}

}  // namespace vgrid::tcp
