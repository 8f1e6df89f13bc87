// Reads a trace: a CSV file of times and values, as people and spreadsheets save it.
#pragma once

#include <functional>

#include "grid/script.h"

namespace vgrid {

/// `key` is the setting that the values are for, and `parse` reads one with its unit. Throws InputError.
std::vector<Trace::Point> read_trace_file(const std::filesystem::path& file, const std::string& key,
                                          const std::function<Change(std::string_view)>& parse);

}  // namespace vgrid
