// What a replay needs to know of a run beside resolved.yaml: the format of its record, and the flags that
// change its times. They are in `record/record.json`, which a plain run with none of those flags does not
// have.
#pragma once

#include "cli/commands.h"

namespace vgrid {

void write_run_flags(const std::filesystem::path& results, const RunArguments& arguments);
/// Sets them, and `records`. Throws InputError for a record that this vgrid cannot replay.
void read_run_flags(const std::filesystem::path& results, RunArguments& arguments);

}  // namespace vgrid
