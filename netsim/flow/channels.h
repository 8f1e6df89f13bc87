// The links as the flow model sees them: a channel for each direction, made when it is first used, and the
// paths over these.
#pragma once

#include <deque>
#include <list>
#include <utility>

#include "core/random.h"
#include "netsim/flow/sharing.h"
#include "netsim/network.h"

namespace vgrid::flow {

/// Its capacity as a resource is what datagrams leave to TCP, in bits per second.
struct Channel : Sharing::Resource {
  Channel(Network& network, Hop direction);

  /// What the flows that it limits have waiting for it, in bytes on the wire.
  double queued() const;
  /// The part of that which has not left its senders' hosts by this time, and so takes no room yet.
  double still_to_come(Instant when) const;
  /// The time that TCP's share of it takes for so many bytes.
  Duration time_for(double bytes) const { return scaled(1s, 8 * bytes / capacity()); }
  /// How long a newcomer waits behind those flows. Fair queueing lets it pass.
  Duration queueing() const { return spec.qdisc == Qdisc::fq_codel ? 0s : time_for(queued()); }

  Hop hop;
  const LinkSpec& spec;
  /// What background traffic leaves.
  BitRate rate;
  bool carries;
  Instant failed_at = Instant::min();
  LinkMeter& record;

  double queued_here = 0;
  /// The latest additions to that, by when they leave their hosts.
  std::multimap<Instant, double> coming;
  /// By worker.
  std::map<std::size_t, double> queued_elsewhere;
  /// If it leads out of a host, until when that host's TCP keeps it busy.
  Instant host_sends_until{};

  // Datagrams queue, as in the packet model.
  struct Waiting {
    Instant leaves;
    Bytes size;
  };
  RandomStream random;
  std::deque<Waiting> waiting;
  Bytes waiting_size;
  Instant free_at{};
  Instant last_datagram_clears{};
  /// The time that they have needed since the meter last looked, and their share of the time before.
  Duration unmetered{};
  double datagram_share = 0;
  Timer meter;
  /// The rate that the record has been given for them.
  double recorded_rate = 0;
};

struct Path {
  /// Empty where there is no route.
  std::vector<Channel*> channels;
  std::vector<Sharing::Resource*> resources;
  /// Its start, up to the first site's edge with rules, if it goes on from there.
  std::shared_ptr<const Path> to_edge;

  std::vector<Hop> hops() const;
  Duration latency() const;
  bool is_open() const;
  double loss() const;
  /// From the start of sending a packet with `size` bytes in IP to its arrival, with no queues or jitter.
  Duration delay(Bytes size) const;
  /// The part of that which the slowest link takes to send it.
  Duration slowest_sending(Bytes size) const;
  Duration queueing() const;
  Duration draw_jitter(RandomStream& random) const;
  /// Whether a link failed before what was sent at this time had crossed it.
  bool was_cut(Instant sent) const;
};

class Channels {
 public:
  /// Flows that must hear when a link fails or routes change.
  using Listeners = std::list<std::function<void()>>;

  /// Is told what this worker does to the channels.
  struct Observer {
    virtual ~Observer() = default;
    virtual void began(const Sharing::Flow& flow, const Path& path) = 0;
    virtual void ended(const Sharing::Flow& flow) = 0;
    virtual void metered(const Channel& channel) = 0;
    virtual void queued(const Channel& channel) = 0;
  };

  explicit Channels(Network& network)
      : network_(network),
        settling_(network.events(), Owner::coordinator),
        catching_up_(network.events(), Owner::coordinator) {}

  Channel& operator[](Hop hop);
  /// `flow` is as in Routes.
  std::shared_ptr<const Path> path(NodeId from, NodeId to, std::uint64_t flow);
  Path path_over(const std::vector<Hop>& hops);

  // As in Sharing. Rates follow within the same instant.
  void add(Sharing::Flow& flow, const Path& path);
  void remove(Sharing::Flow& flow);
  // The same for another worker's flow.
  void join(Sharing::Flow& flow, const Path& path);
  void leave(Sharing::Flow& flow);
  void add_queued(Channel& channel, double bytes);
  /// A datagram takes this long to send, and TCP goes without that time.
  void charge(Channel& channel, Duration sending);
  void set_datagram_share(Channel& channel, double share);

  void follow(const std::set<LinkId>& changed);
  Listeners listeners;
  Observer* observer = nullptr;

 private:
  void resize(Channel& channel);
  void read_meter(Channel& channel);
  void settle_soon();
  void settle();
  void catch_up();

  Network& network_;
  std::map<Hop, Channel> channels_;
  std::map<std::vector<Hop>, std::shared_ptr<const Path>> paths_;
  std::uint64_t route_version_ = 0;
  Sharing sharing_;
  Timer settling_;
  Timer catching_up_;
  /// The flows that the last catching up looked at, and those that settlings have since.
  std::size_t cost_of_catching_up_ = 0;
  std::size_t work_since_ = 0;
};

}  // namespace vgrid::flow
