// Reads the keys `firewall` and `nat`, of a site or of an event.
#pragma once

#include "grid/directory.h"
#include "grid/yaml/value.h"

namespace vgrid {

/// The grid must have all its nodes and links.
SiteEdge read_site_edge(const yaml::Fields& fields, SiteId site, const Grid& grid,
                        const Directory& directory);

/// Takes tcp, udp, icmp or a number. Throws InputError.
std::uint8_t parse_protocol(std::string_view text);

}  // namespace vgrid
