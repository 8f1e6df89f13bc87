// Spreads a grid over workers.
//
// The grid is broken at its longest links, the busiest piece first, and the pieces are dealt out by load. It
// is broken further for as long as the better balance is worth the shorter lookahead. A host's load is the
// number of programs that it starts.
#pragma once

#include "grid/experiment.h"
#include "grid/partition.h"

namespace vgrid {

/// Throws InputError if the sites' pins cannot be kept.
Partition partition_grid(const Experiment& experiment, std::size_t workers);

/// As many as the partitioner would give work to, out of one for each core that this process may use.
std::size_t useful_workers(const Experiment& experiment);

/// By node.
std::vector<std::uint64_t> node_loads(const Experiment& experiment);

/// A link between workers that an event which is not in the script would let packets cross before the
/// lookahead.
std::optional<LinkId> link_made_too_short(const Experiment& experiment, const Partition& partition,
                                          const Event& event);

}  // namespace vgrid
