// Puts another open file in the place of one that a guest has.
#pragma once

#include "interpose/task/call.h"

namespace vgrid {

/// It takes all the numbers that the caller has for the old one, and its places in the caller's epolls.
void replace_file_of_guest(Call& call, const GuestFile& old, const Fd& fresh);

}  // namespace vgrid
