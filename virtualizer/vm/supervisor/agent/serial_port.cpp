#include "virtualizer/vm/supervisor/agent/serial_port.h"

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "core/errors.h"

namespace vgrid::agent {

SerialPort::SerialPort() {
  for (Duration waited{}; !port_; waited += 5ms) {
    if (waited > 20s)
      throw MachineError(
          "this kernel has no virtio_pci or virtio_console, and no modules for them were found");
    std::this_thread::sleep_for(5ms);
    for (const auto& device : std::filesystem::directory_iterator("/dev")) {
      if (device.path().filename().string().starts_with("vport"))
        port_ = Fd(open(device.path().c_str(), O_RDWR | O_CLOEXEC));
    }
  }
}

void SerialPort::say(Opcode opcode, std::uint32_t id, std::string_view bytes) const {
  write_all(port_.get(), AgentMessage{opcode, id, std::string(bytes)}.encoded(), "to the worker");
}

void SerialPort::listen() {
  std::array<char, 32768> piece;
  const std::size_t size = checked(read(port_.get(), piece.data(), piece.size()), "hear the worker");
  // The port reads as ended until it has learnt that the other side is there.
  if (size == 0) std::this_thread::sleep_for(1ms);
  listener_.take({piece.data(), size});
}

}  // namespace vgrid::agent
