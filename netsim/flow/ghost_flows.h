// Shares links fairly between the flows of several workers.
//
// A flow's rate is worked out on its sender's worker. So each worker tells the others of those of its flows
// that can matter to them, and one lookahead later they count these as *ghost flows*. A flow matters if it
// leaves its worker's part of the grid, or shares a channel with one that matters.
#pragma once

#include <set>
#include <unordered_map>

#include "netsim/flow/channels.h"
#include "netsim/flow/mail.h"

namespace vgrid::flow {

class GhostFlows : public Channels::Observer {
 public:
  GhostFlows(Network& network, Channels& channels)
      : network_(network), channels_(channels), reporting_(network.events(), Owner::coordinator) {}

  void began(const Sharing::Flow& flow, const Path& path) override;
  void ended(const Sharing::Flow& flow) override;
  void metered(const Channel& channel) override;
  void queued(const Channel& channel) override;

  void take(const FlowMail& mail);

 private:
  bool matters(const Path& path) const;
  void announce(std::uint64_t number, const std::vector<Hop>& hops);
  void note_public(const std::vector<Hop>& hops);

  Network& network_;
  Channels& channels_;
  std::uint64_t flows_begun_ = 0;
  std::unordered_map<const Sharing::Flow*, std::uint64_t> numbers_;
  /// This worker's flows that the others do not know, by number.
  std::map<std::uint64_t, const Path*> private_flows_;
  std::set<Hop> public_hops_;
  std::map<std::pair<std::size_t, std::uint64_t>, Sharing::Flow> foreign_flows_;
  /// The public hops whose queues have changed since the others were told.
  std::set<Hop> unreported_;
  Timer reporting_;
};

}  // namespace vgrid::flow
