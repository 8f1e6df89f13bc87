// The flow model: TCP's bytes move in chunks at max-min rates, and cross a whole path in one event.
#pragma once

#include "netsim/flow/datagrams.h"
#include "netsim/flow/ghost_flows.h"

namespace vgrid::flow {

class FlowNode;

class FlowNetwork : public Network {
 public:
  FlowNetwork(const Experiment& experiment, EventQueue& events, const Settings& settings);
  ~FlowNetwork() override;

  Transport& transport(HostId host) override;
  FlowNode& node(NodeId id);
  Channels& channels() { return channels_; }
  Datagrams& datagrams() { return datagrams_; }

  /// Hands a chunk to its node at `arrival`, unless the path fails under it. It stops on the way at each
  /// site's edge that has rules.
  void carry(Chunk chunk, std::shared_ptr<const Path> path, NodeId from, Instant arrival);

 private:
  void receive_for_model(std::string bytes) override;
  void land(Chunk chunk, NodeId at);
  void follow(const std::set<LinkId>& changed) override { channels_.follow(changed); }
  void silence(NodeId id) override;

  Channels channels_{*this};
  GhostFlows ghost_flows_{*this, channels_};
  Datagrams datagrams_{*this};
  std::vector<std::unique_ptr<FlowNode>> nodes_;
};

}  // namespace vgrid::flow
