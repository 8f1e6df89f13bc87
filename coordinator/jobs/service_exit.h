// What the end of a job's or service's process means.
#pragma once

#include <string>

#include "core/units.h"

namespace vgrid {

/// "exited with status 3".
std::string describe_exit(int wait_status);
/// Tells a service that has ended because of a signal from one that has failed after it. `since` is the time
/// from the signal to the exit.
bool is_ended_by(int signal, Duration since, int wait_status, Duration stop_timeout);
/// As systemd has it: status 0, or one of the signals by which a program is asked to end.
bool is_clean_exit(int wait_status);

}  // namespace vgrid
