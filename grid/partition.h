// How a grid is spread over workers.
#pragma once

#include <vector>

#include "core/ids.h"
#include "core/units.h"

namespace vgrid {

struct Partition {
  std::size_t workers = 1;
  /// By node. Empty with one worker.
  std::vector<std::uint32_t> owners;
  /// Nothing that happens on one worker has an effect on another sooner than this.
  Duration lookahead{};
  /// The same for each pair, by way of other workers too. It is empty where `lookahead` must stand for all.
  std::vector<std::vector<Duration>> lookaheads;

  Duration lookahead_between(std::size_t from, std::size_t to) const {
    return lookaheads.empty() ? lookahead : lookaheads[from][to];
  }
  std::size_t worker_of(NodeId node) const { return owners.empty() ? 0 : owners[index(node)]; }
};

/// One worker's part of the grid.
struct Share {
  Partition partition;
  std::size_t worker = 0;

  bool has(NodeId node) const { return partition.worker_of(node) == worker; }
  bool is_all() const { return partition.workers == 1; }
};

}  // namespace vgrid
