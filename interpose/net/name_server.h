// The grid's DNS server, which every host has on its loopback and which answers at once.
//
// A hosts file would do for look-ups, but reading it takes longer on a larger grid, so that an unrelated site
// would change a run's times.
#pragma once

#include "interpose/task/name_source.h"

namespace vgrid {

/// Nothing for a message that is no query.
std::optional<std::string> answer_name_query(const NameSource& names, const std::string& query);

}  // namespace vgrid
