// The files under /proc/sys/net whose settings the network models follow. A host has an empty file in the
// place of each, and vgrid answers its reads and writes.
#pragma once

#include <optional>
#include <string>

#include "interpose/task/guest_file.h"

namespace vgrid {

/// The name of the setting, if the file is one.
std::optional<std::string> net_setting_of(const GuestFile& file);

}  // namespace vgrid
