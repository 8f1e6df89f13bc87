#include "interpose/fs/terminals.h"

#include <algorithm>

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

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

bool is_master(const GuestFile& terminal) {
  unsigned number = 0;
  return ioctl(terminal.fd(), TIOCGPTN, &number) == 0;
}

std::size_t read_rest(const GuestFile& terminal, std::span<char> room) {
  termios mode{};
  int gives_packets = 0;
  const bool is_raw = is_master(terminal)
                          ? ioctl(terminal.fd(), TIOCGPKT, &gives_packets) == 0 && !gives_packets
                          : tcgetattr(terminal.fd(), &mode) == 0 && !(mode.c_lflag & ICANON);
  std::size_t filled = 0;
  while (is_raw && filled < room.size()) {
    poll_now(terminal.fd(), POLLIN);
    const std::size_t wanted = std::min(terminal.unread(), room.size() - filled);
    const ssize_t size = wanted > 0 ? read(terminal.fd(), &room[filled], wanted) : 0;
    if (size <= 0) break;
    filled += size;
  }
  return filled;
}

}  // namespace vgrid
