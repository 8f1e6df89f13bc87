// Ethernet frames to and from one interface.
#pragma once

#include <array>

#include "core/address.h"
#include "core/fd.h"

namespace vgrid::vm {

using Mac = std::array<std::uint8_t, 6>;

/// The MAC address of the host with this IP address, whether or not it is a virtual machine.
Mac mac_of(Ipv4 address);

/// In the caller's network namespace. It gets the frames for any address, but not those that it sends.
Fd open_frame_socket(const std::string& interface);

/// Nothing if no frame waits.
std::optional<std::string> take_frame(const Fd& socket);
/// Returns whether the interface took it.
bool send_frame(const Fd& socket, std::string_view frame);

}  // namespace vgrid::vm
