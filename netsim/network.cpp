#include "netsim/network.h"

#include <algorithm>

#include "core/bytes.h"
#include "netsim/flow/flow_network.h"
#include "netsim/packet/fabric.h"

namespace vgrid {

std::unique_ptr<Network> Network::make(const Experiment& experiment, EventQueue& events,
                                       const Settings& settings) {
  if (experiment.network == NetworkModel::flow)
    return std::make_unique<flow::FlowNetwork>(experiment, events, settings);
  return std::make_unique<packet::Fabric>(experiment, events, settings);
}

Network::Network(const Experiment& experiment, EventQueue& events, const Settings& settings)
    : seed_(experiment.seed),
      control_delay_(experiment.time.control_delay),
      events_(events),
      directory_(experiment.grid),
      links_(experiment.grid),
      outbox_(events, settings.share),
      detail_(settings.detail),
      has_trains_(settings.has_trains) {
  for (const Site& site : experiment.grid.sites) {
    if (site.attachment) attached_.push_back(&site);
    if (site.edge.firewall || site.edge.nat) edges_[site.node] = site.edge;
  }
  for (const Event& event : experiment.script.events) {
    for (const SiteId site : event.targets.sites) edges_.try_emplace(grid()[site].node);
  }
  std::ranges::sort(attached_, {}, [](const Site* site) { return -site->attachment->addresses.prefix; });
}

const SiteEdge* Network::edge_at(NodeId node) const {
  const auto found = edges_.find(node);
  return found == edges_.end() ? nullptr : &found->second;
}

std::optional<NodeId> Network::node_at(IpAddress address, NodeId from) const {
  if (address.is_loopback()) return from;
  const auto claimed = last_holders_.find(address);
  if (const auto node = claimed == last_holders_.end() ? directory_.at(address) : claimed->second)
    return address.needs_scope() && grid()[*node].site != grid()[from].site ? std::nullopt : node;
  for (const Site* site : attached_) {
    if (site->attachment->addresses.has(address)) return site->node;
  }
  return std::nullopt;
}

// A host may have added a subnet of its own, whose broadcast address is no node's.
bool Network::is_flooded(IpAddress address, NodeId at) const {
  if (!address.is_v4() || address.low % 4 != 3) return address.is_multicast();
  return address.is_multicast() || address == kGridAddresses.last() ||
         (grid()[at].site && !node_at(address, at));
}

bool Network::is_abandoned(IpAddress address) const {
  const auto found = claims_.find(address);
  return found != claims_.end() && found->second.empty();
}

Instant Network::announce(const Announcement& announcement) {
  const EventQueue::Key key =
      events_.next_key(later(events_.now(), control_delay_), owner_of(announcement.host));
  events_.insert(key, Owner::coordinator, [this, announcement] { take(announcement); });
  outbox_.post_announcement(key, std::string(bytes_of(announcement)) + Outbox::kAnnouncement);
  return key.time;
}

Instant Network::announce_event(NodeId host, const std::string& text) {
  const EventQueue::Key key = events_.next_key(later(events_.now(), control_delay_), owner_of(host));
  events_.insert(key, Owner::coordinator, [this, text] { on_guest_event(text); });
  outbox_.post_announcement(key, text + Outbox::kGuestEvent);
  return key.time;
}

void Network::receive(std::string bytes) {
  const char kind = bytes.back();
  bytes.pop_back();
  if (kind == Outbox::kGuestEvent) return on_guest_event(bytes);
  kind == Outbox::kAnnouncement ? take(header_at<Announcement>(bytes, 0))
                                : receive_for_model(std::move(bytes));
}

// What is sent to a group is for whichever node asks.
bool Network::is_partitioned(IpAddress from, IpAddress to, NodeId at) const {
  const auto sender = node_at(from, at);
  const auto sending_host = sender ? grid()[*sender].host : std::nullopt;
  const auto receiving_host = grid()[node_at(to, at).value_or(at)].host;
  return sending_host && receiving_host &&
         std::ranges::any_of(partitions_, [&](const HostPartition& partition) {
           return partition.separates(*sending_host, *receiving_host);
         });
}

void Network::take(const Announcement& announcement) {
  using Kind = Announcement::Kind;
  const auto& [kind, host, address] = announcement;
  if (crashed_.contains(host)) return;
  ++announcements_;
  if (kind == Kind::down || kind == Kind::up) return take_changes(links_.set_host_up(host, kind == Kind::up));
  const auto [entry, is_new] = claims_.try_emplace(address);
  std::vector<NodeId>& holders = entry->second;
  if (const auto first = directory_.at(address); first && is_new) holders.push_back(*first);
  std::erase(holders, host);
  if (kind == Kind::claim) holders.push_back(host);
  last_holders_[address] = holders.empty() ? host : holders.back();
}

// After its boot, it has just the addresses that the experiment gives it.
void Network::forget_claims(NodeId host) {
  for (auto& [address, holders] : claims_) {
    if (directory_.at(address) != host) {
      std::erase(holders, host);
    } else if (std::ranges::count(holders, host) == 0) {
      holders.insert(holders.begin(), host);
    }
    if (!holders.empty()) last_holders_[address] = holders.back();
    ++announcements_;
  }
}

void Network::apply(const Timeline::Step& step) {
  if (step.partitions) partitions_ = *step.partitions;
  if (step.edge) {
    for (const SiteId site : step.targets->sites) edges_.at(grid()[site].node).apply(*step.edge);
  }
  take_changes(links_.apply(step));
  if (!step.change || !step.change->up) return;
  for (const HostId host : step.targets->hosts) {
    const NodeId node = grid()[host].node;
    if (*step.change->up) {
      crashed_.erase(node);
      continue;
    }
    crashed_.insert(node);
    forget_claims(node);
    silence(node);
  }
}

void Network::take_changes(const std::set<LinkId>& changed) {
  follow(changed);
  for (const LinkId link : changed) {
    for (const Hop hop : {Hop{link, true}, Hop{link, false}}) {
      if (meters_.contains(hop) || links_.capacity(hop) < links_[hop].bandwidth) tell_meter(hop, meter(hop));
    }
  }
}

LinkMeter& Network::meter(Hop hop) {
  const auto [entry, is_new] = meters_.try_emplace(hop, events_, detail_);
  if (is_new) tell_meter(hop, entry->second);
  return entry->second;
}

// Every worker knows the background traffic, and the one at the sending end records it.
void Network::tell_meter(Hop hop, LinkMeter& meter) const {
  const LinkSpec& spec = links_[hop];
  const bool counts = is_here(links_.end_of({hop.link, !hop.from_a})) && links_.carries(hop.link);
  meter.set_link(spec.bandwidth, {counts ? spec.bandwidth.per_second - links_.capacity(hop).per_second : 0},
                 spec.queue_size());
}

void Network::flush(Recorder& recorder) const {
  for (const auto& [hop, meter] : meters_)
    recorder.measured(
        LinkRecord{hop.link, hop.from_a, outbox_.share().worker, meter.spans(), meter.background_bytes()});
  blocks_.flush(recorder);
}

}  // namespace vgrid
