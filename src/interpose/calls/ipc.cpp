// Semaphores and message queues, of System V and of POSIX.
#include <sys/syscall.h>

#include "interpose/calls/blocking.h"
#include "interpose/calls/handlers.h"
#include "interpose/guest_host.h"

namespace vgrid::calls {

Outcome await_ipc(Call& call) {
  if (call.number() == SYS_semtimedop) call.end_after(read_timeout(call, 3));
  if (call.number() != SYS_mq_timedsend && call.number() != SYS_mq_timedreceive) {
    return keep_attempting({});
  }
  if (const auto date = read_timeout(call, 4)) call.end_at(call.host().clocks.when(CLOCK_REALTIME, *date));
  return Outcome::attempt(
      [retry = keep_attempting({.timed_out = -ETIMEDOUT}).sequel](Call& tried, long result) {
        // The kernel holds the deadline against the machine's date, by which it may have passed.
        return retry(tried, result == -ETIMEDOUT ? -static_cast<long>(Restart::if_handler_asks) : result);
      });
}

Outcome mq_notify(Call& call) {
  call.host().signals.stir_always(call.thread().process);
  return Outcome::pass();
}

}  // namespace vgrid::calls
