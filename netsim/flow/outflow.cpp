#include "netsim/flow/outflow.h"

#include <cmath>

#include "netsim/tcp/linux_rules.h"

namespace vgrid::flow {
namespace {

constexpr std::uint64_t kLargestChunk = 1 << 20;
/// A reader sees a steady stream in steps of at most this.
constexpr Duration kLongestChunk = 20ms;
constexpr Duration kCodelTarget = 5ms;
constexpr Duration kCodelInterval = 100ms;

}  // namespace

Outflow::Outflow(Channels& channels, EventQueue& events, NodeId from, NodeId to, std::uint32_t segment,
                 RandomStream& random, Sink sink)
    : channels_(channels),
      events_(events),
      from_(from),
      to_(to),
      segment_(segment),
      random_(random),
      sink_(std::move(sink)),
      flow_([this] {
        catch_up();
        set_rate(flow_.rate());
        plan();
      }),
      departure_(events, owner_of(from)) {}

void Outflow::add(const Span& span) {
  waiting_.push_back(span);
  backlog_ += span.size;
  record_backlog();
  if (path_) return;
  drained_bits_ = 0;
  began_ = events_.now();
  join();
}

void Outflow::clear() {
  waiting_.clear();
  backlog_ = 0;
  leave();
}

void Outflow::join() {
  path_ = channels_.path(from_, to_);
  listener_ = channels_.listeners.emplace(channels_.listeners.end(), [this] {
    catch_up();
    leave();
    join();
  });
  if (path_->is_open() && !path_->is_loopback) {
    channels_.add(flow_, *path_);
  } else {
    plan();
  }
}

void Outflow::leave() {
  if (!path_) return;
  channels_.listeners.erase(listener_);
  if (flow_.is_active()) channels_.remove(flow_);
  set_rate(0);
  path_.reset();
  departure_.cancel();
}

void Outflow::catch_up() {
  drained_bits_ += rate_ * to_seconds(events_.now() - std::exchange(counted_, events_.now()));
}

double Outflow::bits_on_wire(std::uint64_t size) const {
  return 8 * static_cast<double>(size + segments_in(size) * (kTcpHeaders.count + kFrameOverhead.count));
}

// What meets no link, or a dead one, leaves at once.
void Outflow::plan() {
  if (!flow_.is_active()) {
    departure_.set(events_.now(), [this] { Sink{sink_}(cut(chunk_size())); });
    return;
  }
  const std::uint64_t size = chunk_size();
  const Duration rest = scaled(1s, std::max(bits_on_wire(size) - drained_bits_, 0.0) / rate_);
  // The sink may destroy this.
  departure_.set(later(events_.now(), rest), [this, size] { Sink{sink_}(cut(size)); });
}

// The acknowledgement of a chunk can be brought forward by an eighth of a round trip, so up to that size
// TCP's clock ticks as it would for single segments. A larger chunk does no harm if the rest of the flight
// keeps the bottleneck busy until it is acknowledged.
std::uint64_t Outflow::chunk_size() {
  std::uint64_t most = kLargestChunk;
  if (flow_.is_active()) {
    const double in_round_trip = rate_ / 8 * 2 * to_seconds(path_->delay(kTcpHeaders));
    const double harmless =
        std::max({2.0 * segment_, in_round_trip / 8, (static_cast<double>(flight_) - in_round_trip) / 2});
    double segments =
        std::min({harmless, rate_ / 8 * to_seconds(kLongestChunk), static_cast<double>(most)}) / segment_;
    if (const double loss = path_->loss(); std::exchange(drawn_for_, loss) != loss)
      good_segments_ = loss > 0 ? std::floor(std::log1p(-random_.fraction()) / std::log1p(-loss)) : HUGE_VAL;
    segments = std::min(segments, good_segments_);
    most = std::max<std::uint64_t>(static_cast<std::uint64_t>(segments), 1) * segment_;
  }
  std::uint64_t size = 0;
  for (const Span& span : waiting_) {
    if (size >= most || span.offset != waiting_[0].offset + size || span.repeated != waiting_[0].repeated)
      break;
    size += span.size;
  }
  return std::min(size, most);
}

Chunk Outflow::cut(std::uint64_t size) {
  const Instant now = events_.now();
  Chunk chunk{{waiting_[0].offset, size, std::min(waiting_[0].first_at, began_), {}, waiting_[0].repeated},
              now - began_,
              !path_->is_open()};
  for (std::uint64_t left = size; left > 0;) {
    Span& span = waiting_.front();
    const std::uint64_t part = std::min(left, span.size);
    span.first_at +=
        scaled(span.last_at - span.first_at, static_cast<double>(part) / static_cast<double>(span.size));
    chunk.last_at = std::min(span.first_at, now);
    span.offset += part;
    span.size -= part;
    left -= part;
    if (span.size == 0) waiting_.pop_front();
  }
  backlog_ -= size;
  if (flow_.is_active()) {
    catch_up();
    drained_bits_ -= bits_on_wire(size);
    chunk.lost = good_segments_ < 1;
    good_segments_ -= static_cast<double>(segments_in(size));
    if (chunk.lost) drawn_for_ = -1;
    judge_wait(chunk);
    record_backlog();
    record_drops(chunk);
  }
  began_ = now;
  if (backlog_ == 0) {
    leave();
  } else {
    plan();
  }
  return chunk;
}

// Each flow has a queue of its own here. Its wait stands for the wait in the queue that all would share.
void Outflow::judge_wait(Chunk& chunk) {
  const Duration wait = began_ - chunk.first_at;
  const Channel& own = *path_->channels.front();
  if (own.used() > 0.999 * own.capacity()) {
    chunk.held_back = wait > tcp::kOwnQueue;
    return;
  }
  const Channel& channel = bottleneck();
  const Duration room = channel.rate.time_for(channel.spec.queue_size());
  const bool watches_delay = channel.spec.qdisc == Qdisc::codel || channel.spec.qdisc == Qdisc::fq_codel;
  if (wait <= kCodelTarget) queue_was_short_ = events_.now();
  chunk.overflowed = wait > (channel.spec.qdisc == Qdisc::red ? room / 6 : room) ||
                     (watches_delay && events_.now() - queue_was_short_ > kCodelInterval);
  if (chunk.overflowed) queue_was_short_ = events_.now();
}

Channel& Outflow::bottleneck() const { return static_cast<Channel&>(*flow_.bottleneck()); }

void Outflow::set_rate(double rate) {
  for (Channel* channel : path_->channels) channel->record.add_rate(rate - rate_);
  rate_ = rate;
  record_backlog();
}

void Outflow::record_backlog() {
  auto& [meter, bytes] = recorded_backlog_;
  if (meter) meter->add_queued(-bytes);
  recorded_backlog_ = {flow_.bottleneck() ? &bottleneck().record : nullptr, static_cast<double>(backlog_)};
  if (meter) meter->add_queued(bytes);
}

// The model draws a loss for the whole path, so its links share the blame.
void Outflow::record_drops(const Chunk& chunk) const {
  if (chunk.overflowed) bottleneck().record.add_drops(1);
  if (!chunk.lost) return;
  double sum = 0;
  for (const Channel* channel : path_->channels) sum += channel->spec.loss;
  for (Channel* channel : path_->channels) {
    if (channel->spec.loss > 0) channel->record.add_drops(channel->spec.loss / sum);
  }
}

}  // namespace vgrid::flow
