// The agent's end of the serial port to the worker.
#pragma once

#include "core/fd.h"
#include "virtualizer/vm/agent_protocol.h"

namespace vgrid::agent {

using vm::Saying;
using vm::Word;

class Line {
 public:
  /// Waits for the port to appear.
  Line();

  int fd() const { return port_.get(); }
  void say(Word word, std::uint32_t id = 0, std::string_view bytes = {}) const;
  /// Waits for some bytes.
  void listen();
  std::optional<Saying> next() { return listener_.next(); }

 private:
  Fd port_;
  vm::Listener listener_;
};

}  // namespace vgrid::agent
