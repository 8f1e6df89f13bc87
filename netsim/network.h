// The grid's network: a Transport for each host, over links that change as the experiment's script says.
#pragma once

#include <memory>

#include "core/event_queue.h"
#include "core/raw_port.h"
#include "core/recorder.h"
#include "core/transport.h"
#include "grid/directory.h"
#include "grid/link_states.h"
#include "netsim/block_log.h"
#include "netsim/link_meter.h"
#include "netsim/outbox.h"

namespace vgrid {

/// For each link whose packets are to be kept, the pcap file.
using Captures = std::map<LinkId, std::filesystem::path>;

class Network {
 public:
  struct Settings {
    Captures captures;
    Share share;
    /// The most spans of a link's series.
    std::size_t detail = 0;
    /// Without trains, each of TCP's segments travels and arrives alone. That is slow, and serves as a
    /// reference.
    bool has_trains = true;
  };

  /// Of the model that the experiment names. ns-3 has global state, so a process can have one packet network
  /// at a time.
  static std::unique_ptr<Network> make(const Experiment& experiment, EventQueue& events,
                                       const Settings& settings);
  virtual ~Network() = default;

  virtual Transport& transport(HostId host) = 0;
  /// Null in a model that has no packets.
  virtual RawPort* raw_port(NodeId) { return nullptr; }
  void apply(const Timeline::Step& step);
  /// Takes the bytes of another worker's RemoteEvent, at its time.
  void receive(std::string bytes);

  const Grid& grid() const { return links_.grid(); }
  std::uint64_t seed() const { return seed_; }
  bool has_trains() const { return has_trains_; }
  EventQueue& events() const { return events_; }
  LinkStates& links() { return links_; }
  Outbox& outbox() { return outbox_; }
  bool is_here(NodeId node) const { return outbox_.share().has(node); }
  /// Runs `action` on a node of this worker, at the place in the order that a RemoteEvent would have.
  void pass(NodeId from, NodeId to, Instant arrival, EventQueue::Action action) {
    events_.insert(events_.next_key(arrival, owner_of(from)), owner_of(to), std::move(action));
  }
  LinkMeter& meter(Hop hop);
  void flush(Recorder& recorder) const;

  BlockLog& blocks() { return blocks_; }
  /// The rules at a node, if it is the switch of a site that has any at some time of the run.
  const SiteEdge* edge_at(NodeId node) const;

  /// The node that `from` means by an address. One outside is at the switch that it is attached to.
  std::optional<NodeId> node_at(IpAddress address, NodeId from) const;
  /// Whether switches send a datagram for this address to all hosts of its sender's site.
  bool is_flooded(IpAddress address, NodeId at) const;
  /// Whether a host had the address, and none has it now.
  bool is_abandoned(IpAddress address) const;
  /// Whether a partition keeps what one address sends from the other. `at` is the node that asks.
  bool separates(IpAddress from, IpAddress to, NodeId at) const {
    return !partitions_.empty() && is_partitioned(from, to, at);
  }
  /// Grows whenever the way to an address may have changed.
  std::uint64_t route_version() const { return links_.route_version() + announcements_; }

  /// What a host has done to its interface.
  struct Announcement {
    enum class Kind { claim, release, down, up } kind;
    NodeId host;
    IpAddress address;
  };
  /// It takes effect on all workers alike, one control delay later. Returns that time.
  Instant announce(const Announcement& announcement);
  /// The same for a guest's event, whose text goes to `on_guest_event`.
  Instant announce_event(NodeId host, const std::string& text);
  std::function<void(const std::string& text)> on_guest_event;

 protected:
  Network(const Experiment& experiment, EventQueue& events, const Settings& settings);

  virtual void receive_for_model(std::string bytes) = 0;
  virtual void follow(const std::set<LinkId>& changed) = 0;
  /// Ends a node's connections without a word to anyone.
  virtual void silence(NodeId node) = 0;

 private:
  bool is_partitioned(IpAddress from, IpAddress to, NodeId at) const;
  void take(const Announcement& announcement);
  void take_changes(const std::set<LinkId>& changed);
  void forget_claims(NodeId host);
  void tell_meter(Hop hop, LinkMeter& meter) const;

  std::uint64_t seed_;
  Duration control_delay_;
  EventQueue& events_;
  Directory directory_;
  LinkStates links_;
  Outbox outbox_;
  std::size_t detail_;
  bool has_trains_;
  std::map<Hop, LinkMeter> meters_;
  /// The sites with an outside interface, the smallest subnet first.
  std::vector<const Site*> attached_;
  BlockLog blocks_{events_};
  std::map<NodeId, SiteEdge> edges_;
  /// For each address that hosts have added or removed, those that have it. The last gets its packets.
  std::map<IpAddress, std::vector<NodeId>> claims_;
  /// The host that had such an address last.
  std::map<IpAddress, NodeId> last_holders_;
  std::set<NodeId> crashed_;
  std::vector<HostPartition> partitions_;
  std::uint64_t announcements_ = 0;
};

}  // namespace vgrid
