// Segments as bytes, for a capture and for the real TCP of a virtual machine. Checksums are left out.
#pragma once

#include "netsim/tcp/segment.h"

namespace vgrid::tcp {

struct Ports {
  std::uint16_t source;
  std::uint16_t destination;
};

/// From TCP's header on. `segment` is a single one.
std::string encode(Ports ports, const Segment& segment);
/// Nothing if the header is cut short. Options that are unknown or malformed are passed over.
std::optional<std::pair<Ports, Segment>> decode(std::string_view bytes);

}  // namespace vgrid::tcp
