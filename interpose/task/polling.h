// Polling a guest's descriptors, for the handlers and for the proofs of waiting loops.
#pragma once

#include <poll.h>

#include "interpose/task/call.h"

namespace vgrid::calls {

/// Fills in each `revents` as the guest's own poll would.
void poll_files(Call& call, std::vector<pollfd>& requests);

/// The wait until a poll of `requests` may find more than the last one did.
Wait wait_for_any(Call& call, const std::vector<pollfd>& requests);

}  // namespace vgrid::calls
