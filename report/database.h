// results.sqlite, with the tables of schema.sql.
#pragma once

#include "report/outcome.h"

namespace vgrid {

constexpr const char* kDatabaseName = "results.sqlite";

/// Replaces the folder's database in one step.
void write_database(const RunOutcome& outcome);

/// Gives `take` the text of each row that the query has on a folder's database. Throws InputError for a file
/// that this vgrid cannot read.
void query_database(const std::filesystem::path& folder, std::string_view query,
                    const std::function<void(std::string_view)>& take);

}  // namespace vgrid
