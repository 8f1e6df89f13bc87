// Counts the packets that firewalls, NAT and hosts' own filters stop.
#pragma once

#include <netinet/in.h>

#include <map>

#include "core/event_queue.h"
#include "core/recorder.h"

namespace vgrid {

class BlockLog {
 public:
  explicit BlockLog(const EventQueue& events) : events_(events) {}

  void add(NodeId node, Blocked::By by, const Flow& flow, std::size_t packets) {
    // Past this many at one node, as in a port scan, further ports are counted together.
    constexpr std::size_t kMostKinds = 1000;
    const bool has_port = flow.protocol == IPPROTO_TCP || flow.protocol == IPPROTO_UDP;
    Blocked what{
        node, by, flow.protocol, flow.source.address, flow.destination.address, flow.destination.port};
    auto& records = by_node_[node];
    if (!has_port || (records.size() >= kMostKinds && !records.contains(what))) what.port = 0;
    BlockRecord& record = records.try_emplace(what, BlockRecord{what, events_.now()}).first->second;
    record.last = events_.now();
    record.packets += packets;
  }

  void flush(Recorder& recorder) const {
    for (const auto& [node, records] : by_node_) {
      for (const auto& [what, record] : records) recorder.measured(record);
    }
  }

 private:
  const EventQueue& events_;
  std::map<NodeId, std::map<Blocked, BlockRecord>> by_node_;
};

}  // namespace vgrid
