#include "netsim/tcp/connection.h"

#include <cerrno>

namespace vgrid::tcp {
namespace {

constexpr int kSynAckRetries = 5;
constexpr Duration kTimeWait = 60s;
constexpr std::uint32_t kLeastMss = 88;

std::optional<Offset> unwrap(std::uint32_t sequence, std::uint32_t first, Offset near) {
  const std::int64_t offset = static_cast<std::int64_t>(near) + distance(first + near, sequence);
  return offset < 0 ? std::nullopt : std::optional<Offset>(offset);
}

}  // namespace

using State = TcpState;

Connection::Connection(const StreamOptions& options, Bytes path_mtu, std::uint32_t first_sequence,
                       RandomStream random, Output output)
    : options_(options),
      path_mtu_(path_mtu),
      random_(random),
      output_(std::move(output)),
      first_sequence_(first_sequence),
      receiver_(options_, own_mss() - kTimestampsSize) {}

std::uint32_t Connection::own_mss() const {
  return std::min<std::uint32_t>(path_mtu_.count - kPlainHeaders,
                                 options_.largest_segment.value_or(UINT16_MAX));
}

std::optional<Offset> Connection::own_offset(std::uint32_t sequence) const {
  return unwrap(sequence, first_sequence_, sender_->board().acknowledged());
}

std::optional<Offset> Connection::peer_offset(std::uint32_t sequence) const {
  return unwrap(sequence, peer_first_sequence_, receiver_.reassembly().next());
}

void Connection::connect(Instant now) {
  state_ = State::syn_sent;
  features_.ecn = options_.host.tcp_ecn == 1;
  send_syn(now);
}

void Connection::answer(const Segment& syn, Instant now) {
  state_ = State::syn_received;
  ++segments_in_;
  features_.ecn = options_.host.tcp_ecn != 0 && syn.header.has(kEce) && syn.header.has(kCwr);
  take_syn(syn.header);
  send_syn(now);
}

void Connection::take_syn(const Header& syn) {
  peer_first_sequence_ = syn.sequence;
  features_ = {syn.timestamps.has_value(), syn.permits_sack, syn.window_scale.has_value(),
               features_.ecn && syn.has(kEce)};
  peer_mss_ = std::max<std::uint32_t>(syn.mss.value_or(kDefaultSegment), kLeastMss);
  peer_scale_ = syn.window_scale.value_or(0);
  if (syn.timestamps) peer_timestamp_ = syn.timestamps->value;
}

void Connection::send_syn(Instant now) {
  const bool answers = state_ == State::syn_received;
  Header header{.sequence = first_sequence_,
                .acknowledgement = answers ? peer_first_sequence_ + 1 : 0,
                .flags = static_cast<std::uint8_t>(kSyn | (answers ? kAck : 0)),
                .window = receiver_.window().initial(),
                .mss = own_mss(),
                .permits_sack = features_.sack};
  if (features_.ecn) header.flags |= answers ? kEce : kEce | kCwr;
  if (features_.timestamps) header.timestamps = {timestamp_at(now), peer_timestamp_};
  if (features_.window_scale) header.window_scale = receiver_.window().scale();
  if (syn_due_ == kNever) syn_sent_at_ = now;
  syn_due_ = now + backed_off(kFirstTimeout, syn_timeouts_);
  if (!answers && options_.user_timeout > 0s)
    syn_due_ = std::min(syn_due_, syn_sent_at_ + options_.user_timeout);
  ++segments_out_;
  output_({header});
}

void Connection::receive_in_handshake(const Segment& segment, Instant now) {
  const Header& header = segment.header;
  const bool answers_syn = header.has(kAck) && header.acknowledgement == first_sequence_ + 1;
  if (header.has(kRst)) {
    if (state_ == State::syn_sent ? answers_syn : header.sequence == peer_first_sequence_ + 1)
      end(ECONNREFUSED);
  } else if (header.has(kAck) && !answers_syn) {
    output_(reset_for(segment));
  } else if (header.has(kSyn)) {
    if (state_ == State::syn_sent) take_syn(header);
    if (answers_syn) {
      establish(header, now);
      return receiver_.demand_ack(now);
    }
    // The answer to this SYN was lost, or both ends have called at once.
    state_ = State::syn_received;
    send_syn(now);
  } else if (answers_syn && state_ == State::syn_received) {
    establish(header, now);
  }
}

void Connection::establish(const Header& header, Instant now) {
  state_ = State::established;
  syn_due_ = kNever;
  const std::uint32_t stamps = features_.timestamps ? kTimestampsSize : 0;
  receiver_.start(own_mss() - stamps, features_.window_scale, now);
  // The echoed timestamp tells which of several SYNs this answers.
  std::optional<Duration> round_trip = now - syn_sent_at_;
  if (const auto& echo = header.timestamps; echo && echo->echo != timestamp_at(syn_sent_at_)) {
    round_trip = std::clamp<Duration>(distance(echo->echo, timestamp_at(now)) * 1ms, 1ms,
                                      std::max<Duration>(*round_trip, 1ms));
  } else if (!echo && syn_timeouts_ > 0) {
    round_trip.reset();
  }
  const Sender::Agreement agreement{std::min(own_mss(), peer_mss_) - stamps,
                                    std::size_t{header.window} << (header.has(kSyn) ? 0 : peer_scale_),
                                    features_.ecn, round_trip, syn_timeouts_};
  sender_.emplace(options_, agreement, random_, now, [this](Offset start, Segment segment) {
    return transmit(start, std::move(segment), now_);
  });
}

void Connection::receive(const Segment& segment, Instant now) {
  if (state_ == State::closed) return;
  now_ = last_heard_ = now;
  keepalive_probes_ = 0;
  soft_error_ = 0;
  segments_in_ += segment.count();
  const Header& header = segment.header;
  if (!sender_) {
    receive_in_handshake(segment, now);
    if (!sender_ || header.has(kSyn)) return send_due_ack(now);
  }
  if (!is_acceptable(segment, now)) return send_due_ack(now);
  const Offset start = *peer_offset(header.sequence);
  if (header.has(kRst)) return take_reset(start, now);
  if (header.has(kSyn) || !take_ack(segment, now)) {
    // A peer that has forgotten the connection answers this with a reset (RFC 5961).
    if (header.has(kSyn)) receiver_.demand_ack(now);
    return send_due_ack(now);
  }
  if (header.timestamps && start <= receiver_.window().offered_from() &&
      distance(peer_timestamp_, header.timestamps->value) >= 0)
    peer_timestamp_ = header.timestamps->value;
  if (is_abandoned_ && !segment.payload.empty() &&
      start + segment.payload.size() > receiver_.reassembly().next())
    return abort(now);
  if (segment.length() > 0) receiver_.on_data(start, segment, now, sender_->rtt().timeout());
  sender_->push(now);
  send_due_ack(now);
  follow_fins(now);
}

// What lies outside the window is answered, so that the peer learns where that is. Probes rely on this.
bool Connection::is_acceptable(const Segment& segment, Instant now) {
  const auto start = peer_offset(segment.header.sequence);
  const ReceiveWindow& window = receiver_.window();
  const Offset end = start.value_or(0) + segment.length();
  const Offset limit = std::max(window.end(), receiver_.reassembly().next());
  const bool is_old = end < window.offered_from();
  if (start && !is_old && *start + segment.payload.size() <= limit) return true;
  if (segment.header.has(kRst))
    return start && *start + 1 == receiver_.reassembly().next() && peer_finished();
  if (start && is_old && !segment.payload.empty()) receiver_.reassembly().note_duplicate({*start, end});
  receiver_.demand_ack(now);
  return false;
}

// A reset counts only at the very place where the stream stands. If segments before it were lost, the peer
// answers the acknowledgement with one that is.
void Connection::take_reset(Offset start, Instant now) {
  if (start > receiver_.reassembly().next()) {
    receiver_.demand_ack(now);
    return send_due_ack(now);
  }
  end(state_ == State::time_wait ? 0 : state_ == State::close_wait ? EPIPE : ECONNRESET);
}

bool Connection::take_ack(const Segment& segment, Instant now) {
  const Header& header = segment.header;
  const auto in_order = own_offset(header.acknowledgement);
  const Offset sent = sender_->board().sent();
  if (!header.has(kAck) || !in_order || *in_order > sent) return false;
  std::array<Range, std::tuple_size_v<decltype(header.blocks)>> blocks;
  std::size_t count = 0;
  for (const Header::Block& block : header.sacks()) {
    const Range range{own_offset(block.start).value_or(sent), own_offset(block.end).value_or(0)};
    if (range.start < range.end && range.end <= sent) blocks.at(count++) = range;
  }
  Feedback feedback{.in_order = *in_order,
                    .window_end = *in_order + (Offset{header.window} << peer_scale_),
                    .sacks = std::span(blocks).first(count),
                    .echoes_congestion = features_.ecn && header.has(kEce),
                    .has_data = segment.length() > 0};
  // A first block that is covered already tells of a duplicate.
  if (count > 0 && (blocks[0].start < *in_order ||
                    (count > 1 && blocks[0].start >= blocks[1].start && blocks[0].end <= blocks[1].end))) {
    feedback.duplicate = blocks[0];
    feedback.sacks = feedback.sacks.subspan(1);
  }
  if (header.timestamps && header.timestamps->echo != 0) feedback.echoed_timestamp = header.timestamps->echo;
  sender_->on_ack(feedback, now);
  return true;
}

void Connection::follow_fins(Instant now) {
  const bool is_acknowledged = sender_->is_idle();
  if (state_ == State::fin_wait1 && is_acknowledged) state_ = State::fin_wait2;
  if (peer_finished()) {
    if (state_ == State::established) state_ = State::close_wait;
    if (state_ == State::fin_wait1) state_ = State::closing;
    if (state_ == State::last_ack && is_acknowledged) end(0);
    if (state_ == State::fin_wait2 || (state_ == State::closing && is_acknowledged)) {
      state_ = State::time_wait;
      closed_at_ = now;
      expires_ = now + kTimeWait;
    }
  }
  if (state_ == State::fin_wait2 && is_abandoned_ && expires_ == kNever)
    expires_ = now + options_.host.tcp_fin_timeout * 1s;
}

Instant Connection::transmit(Offset start, Segment segment, Instant now) {
  Header& header = segment.header;
  const bool is_plain_ack = segment.length() == 0 && !header.has(kRst);
  header.sequence = first_sequence_ + start;
  header.acknowledgement = peer_first_sequence_ + receiver_.reassembly().next();
  header.flags |= kAck | (features_.ecn && receiver_.echoes_congestion() ? kEce : 0);
  header.window = receiver_.on_segment_out(!is_plain_ack, now);
  if (features_.timestamps) header.timestamps = {timestamp_at(now), peer_timestamp_};
  if (is_plain_ack && receiver_.reassembly().has_sacks()) {
    const auto on_wire = [this](Offset offset) {
      return static_cast<std::uint32_t>(peer_first_sequence_ + offset);
    };
    for (const Range& range : receiver_.reassembly().take_sacks()) {
      if (features_.sack) header.add_sack({on_wire(range.start), on_wire(range.end)});
    }
  }
  segments_out_ += segment.count();
  return output_(std::move(segment));
}

void Connection::send_empty(Offset start, std::uint8_t flags, Instant now) {
  transmit(start, {{.flags = flags}}, now);
}

void Connection::send_due_ack(Instant now) {
  if (is_open() && receiver_.ack_due() <= now) send_empty(sender_->board().sent(), 0, now);
}

Instant Connection::deadline() const {
  return is_open() ? std::min(sender_->deadline(), receiver_.ack_due()) : syn_due_;
}

Instant Connection::idle_deadline() const {
  return is_open() ? std::min({sender_->window_probe_due(), keepalive_due(), expires_}) : kNever;
}

void Connection::on_timer(Instant now) {
  now_ = now;
  if (now >= syn_due_) {
    const bool calls = state_ == State::syn_sent;
    const bool is_overdue = calls && options_.user_timeout > 0s
                                ? now - syn_sent_at_ >= options_.user_timeout
                                : syn_timeouts_ >= (calls ? options_.host.tcp_syn_retries : kSynAckRetries);
    if (is_overdue) return time_out();
    ++syn_timeouts_;
    send_syn(now);
  }
  if (!is_open()) return;
  if (now >= expires_) return end(0);
  if (now >= receiver_.ack_due()) receiver_.on_ack_timer();
  send_due_ack(now);
  if (now >= std::min(sender_->deadline(), sender_->window_probe_due())) {
    const Sender::Verdict verdict = sender_->on_timer(now);
    if (verdict == Sender::Verdict::give_up) return time_out();
    if (verdict == Sender::Verdict::probe_window) send_empty(sender_->board().acknowledged() - 1, 0, now);
  }
  if (now >= keepalive_due()) keep_alive(now);
}

// A connection with something to send finds out by its retransmissions.
Instant Connection::keepalive_due() const {
  if (!options_.keepalive || !sender_->is_idle() || expires_ != kNever) return kNever;
  return std::max(last_heard_ + options_.keepalive->idle,
                  keepalive_probes_ > 0 ? last_probed_ + options_.keepalive->interval : last_heard_);
}

void Connection::keep_alive(Instant now) {
  const bool is_overdue = options_.user_timeout > 0s
                              ? keepalive_probes_ > 0 && now - last_heard_ >= options_.user_timeout
                              : keepalive_probes_ >= options_.keepalive->probes;
  if (is_overdue) {
    send_empty(sender_->board().sent(), kRst, now);
    return time_out();
  }
  ++keepalive_probes_;
  last_probed_ = now;
  send_empty(sender_->board().acknowledged() - 1, 0, now);
}

void Connection::note_unreachable(int error) {
  if (sender_) {
    soft_error_ = error;
  } else {
    end(error);
  }
}

void Connection::end(int error) {
  if (std::exchange(state_, State::closed) != State::closed) error_ = error;
  syn_due_ = kNever;
}

void Connection::configure(const StreamOptions& options, Instant now) {
  options_ = options;
  if (!is_open()) return;
  now_ = now;
  receiver_.window().on_options_changed();
  sender_->on_options_changed(now);
}

void Connection::set_quick_ack(bool is_on, Instant now) {
  receiver_.set_quick_ack(is_on, now);
  send_due_ack(now);
}

void Connection::send(const ByteRope& bytes, Instant now) {
  now_ = now;
  if (takes_writes()) sender_->write(bytes, now);
}

void Connection::finish_sending(Instant now) {
  if (!takes_writes()) return;
  now_ = now;
  state_ = state_ == State::established ? State::fin_wait1 : State::last_ack;
  sender_->finish(now);
}

void Connection::note_read(std::size_t size, Instant now) {
  receiver_.on_read(size, now);
  send_due_ack(now);
}

void Connection::abort(Instant now) {
  if (is_open() && state_ != State::time_wait) send_empty(sender_->board().sent(), kRst, now);
  end(ECONNABORTED);
}

// To close with data unread would hide from the peer that it was never taken.
void Connection::abandon(Instant now) {
  is_abandoned_ = true;
  if (!is_open()) return end(0);
  if (!received().empty()) return abort(now);
  sender_->orphan();
  finish_sending(now);
  follow_fins(now);
}

StreamStatistics Connection::statistics(Instant now) const {
  StreamStatistics statistics{.state = state_ == State::time_wait ? State::closed : state_,
                              .path_mtu = path_mtu_,
                              .segments_out = segments_out_,
                              .segments_in = segments_in_,
                              .timeouts = syn_timeouts_,
                              .retransmission_timeout = backed_off(kFirstTimeout, syn_timeouts_),
                              .congestion_window = kInitialWindow};
  if (!sender_) return statistics;
  sender_->describe(statistics, now);
  receiver_.describe(statistics, now);
  statistics.has_timestamps = features_.timestamps;
  statistics.has_sack = features_.sack;
  statistics.has_window_scale = features_.window_scale;
  statistics.has_ecn = features_.ecn;
  statistics.send_scale = peer_scale_;
  statistics.since_heard = now - last_heard_;
  statistics.probes += keepalive_probes_;
  statistics.retransmissions += syn_timeouts_;
  return statistics;
}

}  // namespace vgrid::tcp
