#include "virtualizer/vm/driver.h"

#include <sys/socket.h>

#include <array>

namespace vgrid::vm {

std::string Driver::take_bytes() const {
  std::string bytes;
  std::array<char, 65536> piece;
  ssize_t size = 0;
  do {
    size = recv(lines_.agent.get(), piece.data(), piece.size(), MSG_DONTWAIT);
    if (size > 0) bytes.append(piece.data(), size);
  } while (size == static_cast<ssize_t>(piece.size()));
  if (bytes.empty() && (size == 0 || errno != EAGAIN)) throw Stopped();
  return bytes;
}

}  // namespace vgrid::vm
