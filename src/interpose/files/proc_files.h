// The files of /proc that would show the machine or real time, as a virtual host has them.
#pragma once

#include "interpose/call.h"

namespace vgrid {

/// Nothing for a file that the kernel's own text serves.
std::optional<std::string> virtual_proc_text(GuestHost& host, const GuestFile& file);

/// The same for a file under /proc/PID.
std::optional<std::string> virtual_process_text(GuestHost& host, pid_t guest_id, bool one_thread,
                                                std::string_view name, const GuestFile& file);

/// All of the kernel's text, whatever the file's position.
std::string kernel_text(const GuestFile& file);

}  // namespace vgrid
