// The topologies of SimGrid's clusters, as fabrics.
#pragma once

#include "grid/import/simgrid/element.h"
#include "grid/import/sketch.h"

namespace vgrid::importer {

/// Nothing for a cluster with one switch. `cable` is what the cluster says of each link.
std::optional<FabricSpec> read_topology(Element& cluster, const Figures& cable, Notes& notes);

}  // namespace vgrid::importer
