#include "netsim/flow/connection.h"

#include "netsim/flow/flow_node.h"

namespace vgrid::flow {
namespace {

constexpr int kSynAckRetries = 5;

}  // namespace

Connection::Connection(FlowNode& node, const FourTuple& ends, std::uint64_t incarnation,
                       const StreamOptions& options)
    : node_(node),
      events_(node.network().events()),
      ends_(ends),
      peer_(node.network().node_at(ends.remote.address, node.id()).value()),
      incarnation_(incarnation),
      segment_(tcp::segment_size(node.path_mtu(ends.remote.address))),
      random_(node.network().seed() + incarnation, ends.local.text() + " to " + ends.remote.text()),
      silence_(events_, owner_of(node.id()), true),
      outflow_(node.network().channels(), events_, node.id(), peer_, segment_, random_,
               [this](const Chunk& chunk) { shared_from_this()->depart(chunk); }),
      retransmission_(events_, owner_of(node.id())),
      persistence_(events_, owner_of(node.id()), true),
      cork_(events_, owner_of(node.id())),
      acknowledgement_(events_, owner_of(node.id())) {
  keepalive_.heard(now());
  configure(options);
}

void Connection::plan(Timer& timer, Instant time, void (Connection::*action)()) {
  timer.set(time, [this, action] {
    const auto kept = shared_from_this();
    (this->*action)();
  });
}

void Connection::configure(const StreamOptions& options) {
  options_ = options;
  inbox_.configure(options);
  congestion_.choose(options.tcp.congestion);
  if (!established_ || ended_) return;
  push();
  consume(0);
  watch_silence();
}

// A chunk has paid for the bottleneck in its Outflow, and is lost there if at all. Acknowledgements take no
// capacity, and one that stands for several is never lost.
void Connection::transmit(Segment segment) {
  const bool stands_for_many = unacknowledged_segments_ > 2;
  segment.ends = {ends_.remote, ends_.local};
  segment.incarnation = incarnation_;
  describe_receipt(segment);
  auto path = node_.network().channels().path(node_.id(), peer_);
  const Bytes size{std::min<std::uint64_t>(segment.bytes.size(), segment_) + kTcpHeaders.count};
  Duration delay = path->delay(size) + path->draw_jitter(random_);
  if (segment.number > 0) {
    delay -= path->slowest_sending(size);
  } else if (const double loss = path->loss(); !stands_for_many && loss > 0 && random_.fraction() < loss) {
    return;
  }
  const Instant unhurried = later(now(), delay);
  last_arrival_ = std::max(unhurried - std::min(segment.lead, delay / 4), last_arrival_);
  segment.lead = std::max(last_data_.value_or(now()) + delay - last_arrival_, 0ns);
  node_.network().carry(std::move(segment), std::move(path), node_.id(), peer_, last_arrival_);
}

void Connection::call_peer() {
  is_caller_ = handed_over_ = true;
  greet();
}

void Connection::answer_peer(const Segment& syn) {
  peer_window_end_ = syn.window_end;
  greet();
}

void Connection::greet() {
  if (backoffs_ > (is_caller_ ? options_.syn_retries : kSynAckRetries)) {
    end(ETIMEDOUT);
    conclude();
    return;
  }
  last_sent_ = now();
  transmit({is_caller_ ? Segment::Kind::syn : Segment::Kind::syn_ack});
  plan(retransmission_, now() + timeout(), &Connection::greet);
  ++backoffs_;
}

void Connection::establish(const Segment& segment) {
  established_ = true;
  retransmission_.cancel();
  if (std::exchange(backoffs_, 0) == 1) measure(now() - last_sent_);
  if (segment.kind == Segment::Kind::syn_ack) acknowledge();
}

void Connection::receive(const Segment& segment) {
  using Kind = Segment::Kind;
  if (ended_) return;
  keepalive_.heard(now());
  unanswered_probes_ = 0;
  if (segment.kind == Kind::reset) {
    // A peer that has closed in order no longer knows the connection, and resets a repeated FIN.
    const bool orderly = finishing_ && peer_finished_;
    end(orderly ? 0 : !established_ ? ECONNREFUSED : peer_finished_ ? EPIPE : ECONNRESET);
  } else if (segment.kind == Kind::syn) {
    transmit({established_ ? Kind::plain : Kind::syn_ack});
  } else if (abandoned_ && !segment.bytes.empty() && segment.offset + segment.bytes.size() > in_order_) {
    abort();
  } else {
    if (!established_) {
      establish(segment);
    } else if (segment.kind != Kind::plain) {
      acknowledge();
    }
    take_acknowledgement(segment);
    if (segment.number > 0) take_chunk(segment);
  }
  conclude();
}

void Connection::conclude() {
  if (!ended_ && established_) {
    if (!silence_.pending()) watch_silence();
    if (finishing_ && peer_finished_ && acknowledged_ == written_) {
      if (acknowledgement_.pending()) acknowledge();
      end(0);
    }
  }
  if (established_ && !std::exchange(handed_over_, true)) {
    node_.hand_over(shared_from_this());
  } else if (changed_) {
    // The observer may let go of the connection, and so of itself.
    const auto changed = changed_;
    changed();
  }
}

void Connection::watch_silence() {
  Instant due = kNever;
  if (abandoned_ && acknowledged_ == written_) due = now() + tcp::kFinTimeout;
  if (!abandoned_ && options_.keepalive) due = keepalive_.due(*options_.keepalive);
  plan(silence_, due, &Connection::check_silence);
}

void Connection::check_silence() {
  using Verdict = tcp::KeepaliveClock::Verdict;
  if (abandoned_) {
    end(0);
    return;
  }
  const Verdict verdict = keepalive_.check(*options_.keepalive, now(), acknowledged_ < written_);
  if (verdict == Verdict::probe) transmit({Segment::Kind::probe});
  if (verdict == Verdict::give_up) {
    abort();
    error_ = ETIMEDOUT;
  }
  conclude();
}

void Connection::abandon() {
  abandoned_ = true;
  changed_ = nullptr;
  if (ended_) return;
  if (!established_) {
    end(0);
  } else if (!inbox_.content().empty()) {
    abort();
  } else {
    finish_sending();
    watch_silence();
  }
}

void Connection::abort() {
  if (ended_) return;
  if (outflow_.backlog() > 0) {
    ended_ = resetting_ = true;
    error_ = ECONNABORTED;
    for (Timer* timer : {&silence_, &retransmission_, &persistence_, &cork_, &acknowledgement_})
      timer->cancel();
    return;
  }
  if (established_ || !is_caller_) transmit({Segment::Kind::reset});
  end(ECONNABORTED);
}

void Connection::end(int error) {
  if (ended_ && !resetting_) return;
  if (!std::exchange(ended_, true)) error_ = error;
  resetting_ = false;
  for (Timer* timer : {&silence_, &retransmission_, &persistence_, &cork_, &acknowledgement_})
    timer->cancel();
  outflow_.clear();
  node_.remove(ends_);
}

StreamStatistics Connection::statistics() const {
  return {
      .round_trip = round_trip_.value_or(0s),
      .round_trip_variation = variation_,
      .least_round_trip = least_round_trip_,
      .retransmission_timeout = timeout(),
      .segment_size = segment_,
      .congestion_window = window_,
      .slow_start_threshold = threshold_,
      .segments_in_flight = static_cast<std::uint32_t>((sent_ - acknowledged_ + segment_ - 1) / segment_),
      .retransmissions = retransmissions_,
      .peer_window = {peer_window_end_ - std::min(peer_window_end_, acknowledged_)},
      .send_buffer = {tcp::send_capacity(options_, widest_window_)},
      .unacknowledged = {written_ - acknowledged_},
      .unsent = {written_ - sent_},
      .acknowledged = {acknowledged_},
      .received = {in_order_},
  };
}

}  // namespace vgrid::flow
