// Chooses how to draw the routes of one zone.
//
// Figures come first. With an edge of its own for each route, every route keeps its latency and bottleneck
// unless a chain of others is quicker, which no drawing can prevent. Routes then share their links, and so
// contend as in SimGrid, as far as that makes no route's figures worse.
#pragma once

#include "grid/import/simgrid/drawing.h"

namespace vgrid::importer {

/// The strands' ends are numbered below `ends`. If `chained`, ends with no strand between them count too.
Drawing untangle(const std::vector<Strand>& strands, std::size_t ends, bool chained,
                 const std::vector<Platform::Link>& links);

}  // namespace vgrid::importer
