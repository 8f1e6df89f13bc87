// The files of /proc that would show the machine or real time, as a virtual host has them.
#pragma once

#include "interpose/call.h"
#include "interpose/files/proc_constants.h"

namespace vgrid {

/// Nothing for a file that the kernel's own text serves. Unless that is known to be constant, the run is then
/// marked as not repeatable.
std::optional<std::string> virtual_proc_text(GuestHost& host, const GuestFile& file);

/// The same for a file under /proc/PID.
std::optional<std::string> virtual_process_text(GuestHost& host, const ProcPath& path, const GuestFile& file);

/// All of the kernel's text, whatever the file's position.
std::string kernel_text(const GuestFile& file);

}  // namespace vgrid
