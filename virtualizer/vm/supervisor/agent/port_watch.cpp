#include "virtualizer/vm/supervisor/agent/port_watch.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cstdio>

#include "core/text.h"

namespace vgrid::agent {
namespace {

std::set<std::uint16_t> open_ports() {
  std::set<std::uint16_t> ports;
  for (const std::string kind : {"tcp", "tcp6", "udp", "udp6"}) {
    const std::string table = read_file("/proc/net/" + kind).value_or("");
    for (const std::string_view row : split(table, '\n')) {
      std::array<char, 33> address{};
      unsigned port = 0;
      unsigned state = 0;
      if (std::sscanf(std::string(row).c_str(), "%*d: %32[0-9A-F]:%x %*s %x", address.data(), &port,
                      &state) != 3)
        continue;
      const bool is_agents = std::strtoul(address.data(), nullptr, 16) == htonl(kNameServer.bits);
      if (state == (kind.starts_with("tcp") ? TCP_LISTEN : TCP_CLOSE) && !is_agents) ports.insert(port);
    }
  }
  return ports;
}

}  // namespace

void PortWatch::await(std::uint16_t port) {
  ports_.insert(port);
  since_ = next_look_ = Clock::now();
}

void PortWatch::look() {
  const Clock::time_point start = Clock::now();
  for (const std::uint16_t port : open_ports()) {
    if (ports_.erase(port) > 0) port_.say(Opcode::serving, port);
  }
  // A look takes the guest's own time, of which the service must keep nearly all.
  const Clock::time_point end = Clock::now();
  next_look_ = end + std::max<Duration>(10 * (end - start), std::min<Duration>((end - since_) / 16, 1s));
}

}  // namespace vgrid::agent
