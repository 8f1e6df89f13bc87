#include "virtualizer/vm/outside_interface.h"

#include <fmt/format.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "core/errors.h"
#include "virtualizer/vm/driver.h"

namespace vgrid::vm {
namespace {

/// Returns its MTU.
Bytes check_interface(const Fd& socket, const std::string& name) {
  ifreq request{};
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  if (ioctl(socket.get(), SIOCGIFADDR, &request) == 0) {
    throw MachineError(fmt::format(
        "interface {} has an IPv4 address, so this machine uses it, and the grid's addresses must not reach "
        "that network; attach one that has none",
        name));
  }
  checked(ioctl(socket.get(), SIOCGIFFLAGS, &request), "read the state of " + name);
  if (!(request.ifr_flags & IFF_UP))
    throw MachineError(fmt::format("interface {0} is down; run `ip link set {0} up`", name));
  checked(ioctl(socket.get(), SIOCGIFMTU, &request), "read the MTU of " + name);
  return {static_cast<std::uint64_t>(std::max(request.ifr_mtu, 576))};
}

}  // namespace

OutsideInterface::OutsideInterface(const Site& site, Worker& worker, RawPort& port)
    : events_(worker.events),
      socket_(open_frame_socket(site.attachment->interface)),
      edge_(port, check_interface(socket_, site.attachment->interface),
            [this](const std::string& frame) { send_frame(socket_, frame); }),
      next_look_(events_, owner_of(site.node)) {
  worker.recorder.not_repeatable("it had an outside interface");
  next_look_.set(events_.now(), [this] { look(); });
}

// The interface is polled at set virtual times. A frame that made an event whenever it came could be in
// another worker's past.
void OutsideInterface::look() {
  constexpr int kMostFrames = 1000;
  std::optional<std::string> frame;
  for (int count = 0; count < kMostFrames && (frame = take_frame(socket_)); ++count) edge_.take(*frame);
  next_look_.set(events_.now() + kLookInterval, [this] { look(); });
}

}  // namespace vgrid::vm
