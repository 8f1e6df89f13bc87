// The files of /proc/net and /sys/class/net that show a host's sockets, addresses, routes and counters.
#pragma once

#include <optional>
#include <string>

#include "interpose/task/guest_file.h"

namespace vgrid {

class HostSockets;

/// `name` is such as "net/tcp". Nothing for any other file.
std::optional<std::string> proc_net_text(HostSockets& sockets, std::string_view name, const GuestFile& file);

/// Whether the file is one of an interface's under /sys.
bool is_interface_file(const GuestFile& file);
/// Nothing where the kernel's text serves.
std::optional<std::string> interface_file_text(HostSockets& sockets, const GuestFile& file);

}  // namespace vgrid
