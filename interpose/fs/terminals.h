// A pseudo-terminal delivers its bytes late, from a kernel worker, and some of them turn into signals.
#pragma once

#include "interpose/task/guest_file.h"

namespace vgrid {

class HostContext;
class Signals;

/// Call after writing to one side of a terminal, so that the other side has it all before time moves.
void await_terminal_delivery(HostContext& host, Signals& signals, const GuestFile& written);

}  // namespace vgrid
