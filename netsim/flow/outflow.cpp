#include "netsim/flow/outflow.h"

#include <cmath>

#include "netsim/flow/flow_node.h"
#include "netsim/host/segment_packets.h"

namespace vgrid::flow {
namespace {

constexpr std::size_t kLargestChunk = 1 << 20;

/// What the first `count` of the segments take on a link.
std::uint64_t on_wire(const tcp::Segment& segments, std::size_t count) {
  return std::min(segments.payload.size(), count * segments.segment_size) +
         count * (segments.header.size() + kFrameOverhead.count);
}

}  // namespace

Outflow::Outflow(FlowNode& node, const FourTuple& ends)
    : node_(node),
      channels_(node.network().channels()),
      events_(node.network().events()),
      ends_(ends),
      flow_([this] {
        catch_up();
        set_rate(flow_.rate());
        plan();
      }),
      departure_(events_, owner_of(node.id())) {}

// A handshake may show that the peer is behind NAT.
const std::shared_ptr<const Path>& Outflow::route() {
  const std::pair version{node_.network().route_version(), node_.peer_of(ends_)};
  if (std::exchange(routed_for_, version) != version || !route_)
    route_ = channels_.path(node_.id(), version.second.value_or(node_.id()), flow_out(ends_).hash());
  return route_;
}

Instant Outflow::send(tcp::Segment segments) {
  const Instant now = events_.now();
  auto path = route();
  if (path->channels.empty() || path->channels.size() > segments.header.time_to_live) {
    // Hop by hop, it finds the node that tells the sender of the trouble.
    const IpPacket packet = packet_of(flow_out(ends_), segments.slice(0, 1));
    if (const auto hop = node_.router().next_hop(packet.flow()))
      node_.network().datagrams().send({packet, kLargestMtu}, *hop, true);
    return now;
  }
  if (!path->is_open()) return now;
  // A FIN or a reset must not overtake the data.
  if (segments.payload.empty() && !segments.header.has(tcp::kFin | tcp::kRst)) {
    send_bare(std::move(segments), std::move(path));
    return now;
  }
  Channel& own = *path->channels.front();
  const Instant departure = own.host_sends_until =
      later(std::max(own.host_sends_until, now),
            own.time_for(static_cast<double>(on_wire(segments, segments.count()))));
  if (!fit_into_queue(segments, *path, departure)) return departure;
  // The queue still counts all of the chunk that is on its way out.
  catch_up();
  const Instant clear_at =
      later(now, path->queueing()) - (rate_ > 0 ? bottleneck(*path).time_for(drained_bits_ / 8) : 0s);
  backlog_ += on_wire(segments, segments.count());
  waiting_.push_back({std::move(segments), clear_at});
  if (!path_) {
    drained_bits_ = 0;
    node_.keep(shared_from_this());
    join();
  }
  record_backlog();
  return departure;
}

// It takes no capacity.
void Outflow::send_bare(tcp::Segment segment, std::shared_ptr<const Path> path) {
  if (const double loss = path->loss(); loss > 0 && node_.random().fraction() < loss) return;
  const Duration delay =
      path->delay(segment.packet_size(0)) + path->queueing() + path->draw_jitter(node_.random());
  last_bare_arrives_ = std::max(later(events_.now(), delay), last_bare_arrives_);
  node_.network().carry({{ends_.remote, ends_.local}, std::move(segment), node_.id()}, std::move(path),
                        node_.id(), last_bare_arrives_);
}

// The queue goes on draining until the segments have come to it. On average, half of each flow's chunk
// has drained already. A flow that counted only its own would find the queue fuller than a faster flow does,
// and would take all the losses.
bool Outflow::fit_into_queue(tcp::Segment& segments, const Path& path, Instant departure) const {
  Channel& channel = bottleneck(path);
  if (&channel == path.channels.front()) return true;
  const auto packet = static_cast<double>(segments.packet_size(0).count);
  const Duration draining = departure - events_.now() + segments.may_wait / 2;
  const double queued = channel.queued() - channel.capacity() * to_seconds(draining) / 8;
  // One more is on the link.
  double room = std::max(static_cast<double>(channel.spec.queue_size().count) / packet, 1.0) + 1 -
                queued / (packet + kFrameOverhead.count);
  if (room < static_cast<double>(segments.count()))
    room += channel.still_to_come(departure) / (packet + kFrameOverhead.count);
  if (room < static_cast<double>(segments.count())) {
    const auto fitting = static_cast<std::size_t>(std::max(room, 0.0));
    channel.record.add_drops(static_cast<double>(segments.count() - fitting));
    if (fitting == 0) return false;
    segments = segments.slice(0, fitting);
  }
  channel.coming.erase(channel.coming.begin(), channel.coming.upper_bound(events_.now()));
  channel.coming.emplace(departure, on_wire(segments, segments.count()));
  return true;
}

void Outflow::join() {
  path_ = route();
  listener_ = channels_.listeners.emplace(channels_.listeners.end(), [this] {
    catch_up();
    leave();
    join();
  });
  if (path_->is_open()) {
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

// What meets a dead link leaves at once, and is lost.
void Outflow::plan() {
  const std::size_t most = chunk_limit();
  std::size_t count = 0;
  std::uint64_t size = 0;
  for (auto each = waiting_.begin(); each != waiting_.end() && count < most; ++each) {
    if (count > 0 && !std::prev(each)->segments.is_continued_by(each->segments)) break;
    const std::size_t taken = std::min(each->segments.count(), most - count);
    count += taken;
    size += on_wire(each->segments, taken);
  }
  const double bits = std::max(8 * static_cast<double>(size) - drained_bits_, 0.0);
  const Duration rest = flow_.is_active() ? scaled(1s, bits / rate_) : 0s;
  departure_.set(later(events_.now(), rest), [this, count] { shared_from_this()->depart(count); });
}

// A segment that is lost makes a chunk of its own.
std::size_t Outflow::chunk_limit() {
  const tcp::Segment& first = waiting_.front().segments;
  if (const double loss = path_->loss(); std::exchange(drawn_for_, loss) != loss)
    good_segments_ =
        loss > 0 ? std::floor(std::log1p(-node_.random().fraction()) / std::log1p(-loss)) : HUGE_VAL;
  const double bytes = std::min<double>(rate_ / 8 * to_seconds(first.may_wait), kLargestChunk);
  return static_cast<std::size_t>(
      std::max(std::min(1 + bytes / static_cast<double>(on_wire(first, 1)), good_segments_), 1.0));
}

Outflow::Waiting Outflow::take(std::size_t count) {
  std::optional<Waiting> chunk;
  while (count > 0) {
    auto& [segments, clear_at] = waiting_.front();
    const std::size_t all = segments.count();
    const std::size_t taken = std::min(all, count);
    tcp::Segment part = segments.slice(0, taken);
    if (chunk) {
      chunk->segments.append(part);
      chunk->clear_at = clear_at;
    } else {
      chunk = {std::move(part), clear_at};
    }
    if (taken == all) {
      waiting_.pop_front();
    } else {
      segments = segments.slice(taken, all - taken);
    }
    count -= taken;
  }
  return std::move(chunk).value();
}

void Outflow::depart(std::size_t count) {
  auto [chunk, clear_at] = take(count);
  const std::uint64_t size = on_wire(chunk, count);
  backlog_ -= size;
  catch_up();
  drained_bits_ = flow_.is_active() ? drained_bits_ - 8 * static_cast<double>(size) : 0;
  if (flow_.is_active() && survives(chunk)) {
    // The time on the slowest link has passed already.
    const Bytes packet = chunk.packet_size(0);
    const Duration slowest = path_->slowest_sending(packet);
    const Duration delay = path_->delay(packet) - slowest + path_->draw_jitter(node_.random());
    last_chunk_arrives_ =
        std::max(later(std::max(events_.now(), later(clear_at, slowest)), delay), last_chunk_arrives_);
    node_.network().carry({{ends_.remote, ends_.local}, std::move(chunk), node_.id()}, path_, node_.id(),
                          last_chunk_arrives_);
  }
  if (waiting_.empty()) {
    leave();
    node_.release(*this);
  } else {
    record_backlog();
    plan();
  }
}

bool Outflow::survives(tcp::Segment& chunk) {
  const std::size_t count = chunk.count();
  if (std::exchange(good_segments_, good_segments_ - static_cast<double>(count)) < 1) {
    drawn_for_ = -1;
    // The model draws a loss for the whole path, so its links share the blame.
    double sum = 0;
    for (const Channel* channel : path_->channels) sum += channel->spec.loss;
    for (Channel* channel : path_->channels) {
      if (channel->spec.loss > 0) channel->record.add_drops(channel->spec.loss / sum);
    }
    return false;
  }
  Channel& channel = bottleneck(*path_);
  const Duration own_wait = scaled(1s, 8 * static_cast<double>(backlog_) / rate_);
  if (!early_drops_.strikes(channel, own_wait, count, events_.now(), node_.random())) return true;
  if (chunk.ecn == tcp::Ecn::capable) {
    chunk.ecn = tcp::Ecn::congested;
    return true;
  }
  channel.record.add_drops(1);
  chunk = chunk.slice(1, count - 1);
  return count > 1;
}

// A flow that has no rate yet is taken to wait for the link with the least capacity to spare.
Channel& Outflow::bottleneck(const Path& path) const {
  if (flow_.bottleneck()) return static_cast<Channel&>(*flow_.bottleneck());
  return **std::ranges::min_element(path.channels, {}, [](const Channel* channel) {
    return channel->capacity() / static_cast<double>(channel->flows() + 1);
  });
}

void Outflow::set_rate(double rate) {
  for (Channel* channel : path_->channels) channel->record.add_rate(rate - rate_);
  rate_ = rate;
  record_backlog();
}

void Outflow::record_backlog() {
  auto& [channel, bytes] = recorded_backlog_;
  if (channel) channels_.add_queued(*channel, -bytes);
  recorded_backlog_ = {flow_.is_active() ? &bottleneck(*path_) : nullptr, static_cast<double>(backlog_)};
  if (channel) channels_.add_queued(*channel, bytes);
}

}  // namespace vgrid::flow
