// The agent's end of the serial port to the worker.
#pragma once

#include "core/fd.h"
#include "virtualizer/vm/agent_protocol.h"

namespace vgrid::agent {

using vm::AgentMessage;
using vm::Opcode;

class SerialPort {
 public:
  /// Waits for the port to appear.
  SerialPort();

  int fd() const { return port_.get(); }
  void say(Opcode opcode, std::uint32_t id = 0, std::string_view bytes = {}) const;
  /// Waits for some bytes.
  void listen();
  std::optional<AgentMessage> next() { return listener_.next(); }

 private:
  Fd port_;
  vm::MessageParser listener_;
};

}  // namespace vgrid::agent
