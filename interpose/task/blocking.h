// The ways in which a call waits, shared by the handlers.
#pragma once

#include "interpose/task/call.h"

namespace vgrid {

/// For a descriptor that is not ready: fails with `would_block`, or waits, as O_NONBLOCK, MSG_DONTWAIT in
/// `flags`, the socket's timeout and signals say. A transfer that has made progress returns that instead of
/// failing.
Outcome wait_for_file(Call& call, const GuestFile& file, short events, int flags, int would_block = EAGAIN);

/// How to go on with a call that only the kernel can tell the end of.
struct Retry {
  Wait::Also when = Wait::Also::activity;
  /// The result once the call's deadline has passed.
  long timed_out = -EAGAIN;
  /// A descriptor to wait for as well, and its events.
  int file = -1;
  short events = 0;
  /// Is told each result that goes back to the guest.
  std::function<void(Call& call, long result)> ended;
};

/// Lets the kernel try the call, and again whenever it may have become possible.
Outcome keep_trying(Retry retry);

/// Lets the kernel run a call that cannot block, and calls `succeeded` with any result that is no error.
Outcome afterwards(std::function<void(Call& call, long result)> succeeded);

/// The same for any result, which `correct` may replace.
Outcome with_result(std::function<long(Call& call, long result)> correct);

/// A timeout that a null pointer leaves out.
std::optional<Duration> read_timeout(const Call& call, std::size_t index);

/// Reads the signal mask that a call waits under, if it gives one.
void read_mask(Call& call, GuestPtr<SignalSet> mask, std::size_t size);

}  // namespace vgrid
