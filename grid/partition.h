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
  /// The shortest link between two workers.
  struct Border {
    std::size_t a;
    std::size_t b;
    Duration delay;
  };
  std::vector<Border> borders;
  /// The lookahead between any two workers that no shorter way over `borders` joins.
  Duration longest_lookahead = lookahead;

  /// By worker: how soon what happens there can have an effect on this one.
  std::vector<Duration> lookaheads_to(std::size_t worker) const;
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
