// The guest's name, interfaces and TCP settings, and its look-ups of names.
#pragma once

#include "virtualizer/vm/supervisor/agent/serial_port.h"

namespace vgrid::agent {

void set_up_network(const vm::GuestSettings& settings);

/// Passes DNS between the guest's loopback and the worker.
class NameRelay {
 public:
  explicit NameRelay(const SerialPort& line);

  int fd() const { return socket_.get(); }
  void pass_query() const;
  void pass_answer(const AgentMessage& answer) const;

 private:
  const SerialPort& port_;
  Fd socket_;
};

}  // namespace vgrid::agent
