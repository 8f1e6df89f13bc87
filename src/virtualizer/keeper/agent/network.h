// The guest's name, interfaces and TCP settings, and its look-ups of names.
#pragma once

#include "virtualizer/keeper/agent/line.h"

namespace vgrid::agent {

void set_up_network(const vm::GuestSettings& settings);

/// Passes DNS between the guest's loopback and the worker.
class NameRelay {
 public:
  explicit NameRelay(const Line& line);

  int fd() const { return socket_.get(); }
  void pass_query() const;
  void pass_answer(const Saying& answer) const;

 private:
  const Line& line_;
  Fd socket_;
};

}  // namespace vgrid::agent
