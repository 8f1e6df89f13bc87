// Gives every node an address in 10.0.0.0/8.
//
// A site takes /24 blocks chosen by a hash of its name, and numbers its hosts in the order written. So
// its addresses stay when other sites come and go. That matters to time: protocols such as FTP send
// addresses as text, and a longer one takes longer to send.
#pragma once

#include "grid/experiment.h"

namespace vgrid {

/// Nodes that already have an address keep it.
void assign_addresses(Grid& grid);

}  // namespace vgrid
