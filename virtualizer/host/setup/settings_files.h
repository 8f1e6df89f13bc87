// The files in /etc that give a host its name, its name server and its time zone.
#pragma once

#include "grid/experiment.h"

namespace vgrid::setup {

/// Call inside the host's view. `zone_rules` is the machine's file for its time zone, which its root may
/// lack.
void write_settings_files(const Experiment& experiment, HostId host, const std::string& zone_rules);

}  // namespace vgrid::setup
