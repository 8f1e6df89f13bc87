#include "netsim/flow/channels.h"

#include <algorithm>

namespace vgrid::flow {
namespace {

constexpr Duration kMeterPeriod = 10ms;
/// So many flows get their exact rates at once, and more do within this time.
constexpr std::size_t kMostFlowsToSettle = 128;
constexpr Duration kLongestPutOff = 100us;
/// TCP's packets still slip through a queue that datagrams keep full.
constexpr double kMostForDatagrams = 0.99;

Duration sending_time(const Channel& channel, Bytes size) {
  return channel.rate.time_for({size.count + kFrameOverhead.count});
}

}  // namespace

Channel::Channel(Network& network, Hop direction)
    : Resource(static_cast<double>(network.links().capacity(direction).per_second),
               2 * index(direction.link) + direction.from_a),
      hop(direction),
      spec(network.links()[hop]),
      rate(network.links().capacity(hop)),
      carries(network.links().carries(hop.link)),
      record(network.meter(hop)),
      random(network.seed(), (hop.from_a ? "loss from a " : "loss from b ") + network.grid()[hop.link].name),
      meter(network.events(), Owner::coordinator) {}

double Channel::queued() const {
  double bytes = queued_here;
  for (const auto& [worker, more] : queued_elsewhere) bytes += more;
  return bytes;
}

double Channel::still_to_come(Instant when) const {
  double bytes = 0;
  for (auto each = coming.upper_bound(when); each != coming.end(); ++each) bytes += each->second;
  return std::min(bytes, queued_here);
}

std::vector<Hop> Path::hops() const {
  std::vector<Hop> hops(channels.size());
  std::ranges::transform(channels, hops.begin(), &Channel::hop);
  return hops;
}

Duration Path::latency() const {
  Instant end{};
  for (const Channel* channel : channels) end = later(end, channel->spec.latency);
  return end.time_since_epoch();
}

bool Path::is_open() const { return !channels.empty() && std::ranges::all_of(channels, &Channel::carries); }

double Path::loss() const {
  double survives = 1;
  for (const Channel* channel : channels) survives *= 1 - channel->spec.loss;
  return 1 - survives;
}

Duration Path::delay(Bytes size) const {
  Instant end{};
  for (const Channel* channel : channels)
    end = later(end, channel->spec.latency + sending_time(*channel, size));
  return end.time_since_epoch();
}

Duration Path::slowest_sending(Bytes size) const {
  Duration longest{};
  for (const Channel* channel : channels) longest = std::max(longest, sending_time(*channel, size));
  return longest;
}

Duration Path::queueing() const {
  Instant end{};
  for (const Channel* channel : channels) end = later(end, channel->queueing());
  return end.time_since_epoch();
}

Duration Path::draw_jitter(RandomStream& random) const {
  Duration sum{};
  for (const Channel* channel : channels) {
    if (channel->spec.jitter > 0s) sum += channel->spec.delay(random.fraction()) - channel->spec.latency;
  }
  return sum;
}

bool Path::was_cut(Instant sent) const {
  Instant crossed = sent;
  return std::ranges::any_of(channels, [&](const Channel* channel) {
    crossed = later(crossed, channel->spec.latency);
    return channel->failed_at >= sent && channel->failed_at <= crossed;
  });
}

Channel& Channels::operator[](Hop hop) { return channels_.try_emplace(hop, network_, hop).first->second; }

std::shared_ptr<const Path> Channels::path(NodeId from, NodeId to, std::uint64_t flow) {
  LinkStates& links = network_.links();
  const std::vector<Hop> hops = links.path(from, to, flow);
  std::shared_ptr<const Path>& known = paths_[hops];
  if (known) return known;
  Path path = path_over(hops);
  const auto edge = std::ranges::find_if(
      hops, [&](Hop hop) { return network_.edge_at(links.end_of(hop)) && !links.backplane_after(hop); });
  if (hops.end() - edge > 1) path.to_edge = std::make_shared<const Path>(path_over({hops.begin(), edge + 1}));
  return known = std::make_shared<const Path>(std::move(path));
}

Path Channels::path_over(const std::vector<Hop>& hops) {
  Path path;
  for (const Hop hop : hops) path.resources.push_back(path.channels.emplace_back(&(*this)[hop]));
  return path;
}

void Channels::add(Sharing::Flow& flow, const Path& path) {
  join(flow, path);
  if (observer) observer->began(flow, path);
}

void Channels::remove(Sharing::Flow& flow) {
  leave(flow);
  if (observer) observer->ended(flow);
}

void Channels::join(Sharing::Flow& flow, const Path& path) {
  sharing_.add(flow, path.resources);
  settle_soon();
}

void Channels::leave(Sharing::Flow& flow) {
  sharing_.remove(flow);
  settle_soon();
}

void Channels::settle_soon() {
  if (!settling_.pending()) settling_.set(network_.events().now(), [this] { settle(); });
}

// Catching up takes no more than half of the work, unless it has waited too long.
void Channels::settle() {
  const std::size_t work = sharing_.settle(kMostFlowsToSettle);
  if (!sharing_.has_put_off()) return;
  if ((work_since_ += work) >= cost_of_catching_up_) return catch_up();
  if (!catching_up_.pending())
    catching_up_.set(network_.events().now() + kLongestPutOff, [this] { catch_up(); });
}

void Channels::catch_up() {
  catching_up_.cancel();
  cost_of_catching_up_ = sharing_.settle();
  work_since_ = 0;
}

void Channels::resize(Channel& channel) {
  sharing_.resize(channel, static_cast<double>(channel.rate.per_second) * (1 - channel.datagram_share));
  if (channel.used() > 0) settle_soon();
}

void Channels::add_queued(Channel& channel, double bytes) {
  channel.queued_here += bytes;
  channel.record.add_queued(bytes);
  if (observer) observer->queued(channel);
}

void Channels::charge(Channel& channel, Duration sending) {
  channel.unmetered += sending;
  if (!channel.meter.pending())
    channel.meter.set(network_.events().now() + kMeterPeriod, [this, &channel] { read_meter(channel); });
}

void Channels::read_meter(Channel& channel) {
  const Duration busy = std::min(channel.unmetered, kMeterPeriod);
  channel.unmetered -= busy;
  set_datagram_share(channel, std::min(to_seconds(busy) / to_seconds(kMeterPeriod), kMostForDatagrams));
  const double rate =
      to_seconds(busy) / to_seconds(kMeterPeriod) * static_cast<double>(channel.rate.per_second);
  channel.record.add_rate(rate - std::exchange(channel.recorded_rate, rate));
  if (observer) observer->metered(channel);
  if (busy > 0s) charge(channel, 0s);
}

void Channels::set_datagram_share(Channel& channel, double share) {
  channel.datagram_share = share;
  resize(channel);
}

void Channels::follow(const std::set<LinkId>& changed) {
  LinkStates& links = network_.links();
  bool paths_differ = std::exchange(route_version_, links.route_version()) != links.route_version();
  if (paths_differ) paths_.clear();
  for (const LinkId link : changed) {
    for (const bool from_a : {false, true}) {
      const auto found = channels_.find({link, from_a});
      if (found == channels_.end()) {
        // Another worker may have sent something over it.
        if (!links.carries(link)) (*this)[{link, from_a}].failed_at = network_.events().now();
        continue;
      }
      Channel& channel = found->second;
      const Instant now = network_.events().now();
      const double slowdown = static_cast<double>(channel.rate.per_second) /
                              static_cast<double>(links.capacity(channel.hop).per_second);
      channel.host_sends_until = later(now, scaled(std::max(channel.host_sends_until - now, 0ns), slowdown));
      channel.rate = links.capacity(channel.hop);
      resize(channel);
      if (std::exchange(channel.carries, links.carries(link)) == links.carries(link) || channel.carries)
        continue;
      paths_differ = true;
      channel.failed_at = channel.free_at = channel.host_sends_until = channel.last_datagram_clears = now;
      channel.waiting.clear();
      channel.waiting_size = {};
      channel.unmetered = {};
    }
  }
  if (!paths_differ) return;
  for (const auto& listener : Listeners(listeners)) listener();
}

}  // namespace vgrid::flow
