// A pseudo-terminal delivers its bytes late, from a kernel worker, and some of them turn into signals.
#pragma once

#include "interpose/guest_file.h"

namespace vgrid {

class GuestHost;

/// Call after writing to one side of a terminal, so that the other side has it all before time moves.
void await_terminal_delivery(GuestHost& host, const GuestFile& written);

}  // namespace vgrid
