// Changes to a sketch that leave each route's figures, and each vertex's index, as they are.
#pragma once

#include "grid/import/notes.h"
#include "grid/import/sketch.h"

namespace vgrid::importer {

/// Takes out edges that do nothing, and junctions where fewer than three edges meet.
void simplify(Sketch& sketch);

/// Joins each part to the largest by an edge that is down, as vgrid wants a chain of links between all hosts.
void join_parts(Sketch& sketch, Notes& notes);

}  // namespace vgrid::importer
