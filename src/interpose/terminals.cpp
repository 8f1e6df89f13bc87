#include "interpose/terminals.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>

#include "interpose/guest_host.h"

namespace vgrid {

// Polling a terminal that has nothing to read waits for its kernel worker.
void await_terminal_delivery(GuestHost& host, const GuestFile& written) {
  // Only a master can open its other side, and only one that has a session has anyone to signal. Where the
  // slave is not open at all, opening and closing it would hang the master up.
  if (pid_t session = 0; ioctl(written.fd(), TIOCGSID, &session) == 0) {
    const Fd slave(ioctl(written.fd(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
    if (slave) poll_now(slave.get(), POLLIN);
    if (slave) host.signals.stir_all();
  }
  // Whoever waits for the other side polls it when asked again.
  host.scheduler.terminal_used();
  host.scheduler.activity();
}

}  // namespace vgrid
