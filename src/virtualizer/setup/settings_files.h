// The files in /etc that give a host its name, its name server and its time zone.
#pragma once

#include "grid/experiment.h"

namespace vgrid::setup {

/// Call inside the host's view.
void write_settings_files(const Experiment& experiment, HostId host);

}  // namespace vgrid::setup
