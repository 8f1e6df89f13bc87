#include "interpose/fs/terminals.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "interpose/task/host_context.h"
#include "interpose/task/signals.h"

namespace vgrid {

// Polling a terminal that has nothing to read waits for its kernel worker.
void await_terminal_delivery(HostContext& host, Signals& signals, const GuestFile& written) {
  // Only a master can open its other side, and only one that has a session has anyone to signal. Where the
  // slave is not open at all, opening and closing it would hang the master up.
  if (pid_t session = 0; ioctl(written.fd(), TIOCGSID, &session) == 0) {
    const Fd slave(ioctl(written.fd(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    if (slave) poll_now(slave.get(), POLLIN);
    if (slave) signals.mark_all_pending();
  }
  // Whoever waits for the other side polls it when asked again.
  host.scheduler().terminal_used();
  host.scheduler().activity();
}

}  // namespace vgrid
