#include "netsim/packet/fabric.h"

#include "core/bytes.h"
#include "netsim/packet/ip_node.h"

namespace vgrid::packet {

Fabric::Fabric(const Experiment& experiment, EventQueue& events, const Settings& settings)
    : Network(experiment, events, settings),
      simulator_(events),
      wires_(grid().links.size()),
      nodes_(grid().nodes.size()) {
  for (const auto& [link, file] : settings.captures) {
    if (is_here(grid()[link].a)) taps_.try_emplace(link, file, experiment.time.start);
  }
}

Fabric::~Fabric() = default;

Transport& Fabric::transport(HostId host) { return node(grid()[host].node); }

RawPort* Fabric::raw_port(NodeId id) { return &node(id); }

IpNode& Fabric::node(NodeId id) {
  std::unique_ptr<IpNode>& node = nodes_[index(id)];
  if (!node) node = std::make_unique<IpNode>(*this, id);
  return *node;
}

Wire& Fabric::wire(LinkId id) {
  std::unique_ptr<Wire>& wire = wires_[index(id)];
  if (!wire) {
    const auto tap = taps_.find(id);
    wire = std::make_unique<Wire>(*this, id, tap == taps_.end() ? nullptr : &tap->second,
                                  [this](Hop crossed, const Train::Ptr& train) {
                                    node(links().end_of(crossed)).arrive(train, crossed);
                                  });
  }
  return *wire;
}

void Fabric::receive_for_model(std::string bytes) {
  const auto passage = header_at<Wire::Passage>(bytes, 0);
  wire(passage.link).arrive(passage, Train::unpacked(std::move(bytes.erase(0, sizeof passage))));
}

void Fabric::follow(const std::set<LinkId>& changed) {
  for (const LinkId link : changed) {
    if (wires_[index(link)]) wires_[index(link)]->refresh();
  }
}

void Fabric::silence(NodeId id) {
  if (nodes_[index(id)]) nodes_[index(id)]->silence();
}

}  // namespace vgrid::packet
