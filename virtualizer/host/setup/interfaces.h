// A host's network namespace. Its eth0 is there for its files in /proc/sys and /sys. It carries no traffic,
// and its other end lies in the spawner's namespace, which has no way out.
#pragma once

#include "core/address.h"
#include "core/units.h"

namespace vgrid::setup {

/// Moves the calling process from the spawner's namespace into a new one.
void enter_new_network(Ipv4 address, Bytes mtu);

/// For a namespace just made. Otherwise each interface would find itself an IPv6 address, in real time.
void keep_ipv6_off_new_interfaces();

}  // namespace vgrid::setup
