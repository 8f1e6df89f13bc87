// The tables of results.sqlite that describe the grid, and what happened to it.
#pragma once

#include <SQLiteCpp/Database.h>

#include "report/outcome.h"

namespace vgrid {

void write_grid_tables(SQLite::Database& database, const RunOutcome& outcome, const Consumption& consumption);

}  // namespace vgrid
