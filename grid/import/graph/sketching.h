// Makes a site of each node of a graph and a link of each edge, and guesses the figures that the file lacks.
#pragma once

#include "grid/import/graph/graph.h"
#include "grid/import/sketch.h"

namespace vgrid::importer {

Sketch sketch_graph(const Source& source, const Graph& graph, std::size_t hosts_per_site, Notes& notes);

}  // namespace vgrid::importer
