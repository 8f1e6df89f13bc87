// A pseudo-terminal delivers its bytes late, from a kernel worker, and some of them turn into signals.
#pragma once

#include <span>

#include "interpose/task/guest_file.h"

namespace vgrid {

class HostContext;
class Signals;

/// Call after writing to one side of a terminal, so that the other side has it all before time moves.
void await_terminal_delivery(HostContext& host, Signals& signals, const GuestFile& written);

bool is_master(const GuestFile& terminal);

/// Reads what a read of a raw terminal has left behind, or what was still on its way. Returns how much of
/// `room` it has filled. A terminal that gives lines or packets is left alone.
std::size_t read_rest(const GuestFile& terminal, std::span<char> room);

}  // namespace vgrid
