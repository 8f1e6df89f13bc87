// One job or service inside the guest: its processes, which share a control group, and its stdio.
#pragma once

#include <poll.h>
#include <termios.h>

#include "virtualizer/vm/supervisor/agent/serial_port.h"

namespace vgrid::agent {

class Program {
 public:
  Program(const SerialPort& line, const AgentMessage& launch, const std::optional<termios>& terminal);
  Program(const Program&) = delete;
  ~Program();

  /// Takes a message from the worker about this program.
  void take(const AgentMessage& received);
  void add_polls(std::vector<pollfd>& polls) const;
  /// Moves some of the input and output that can move. Returns whether there was output.
  bool pump();
  void tell_usage() const;
  /// Call for each process that has been reaped. Returns whether this program has none left.
  bool note_exit(pid_t pid, int wait_status);

 private:
  std::array<Fd, 3> open_pipes();
  std::array<Fd, 3> open_terminal(const termios& mode);
  void send_signal(int number) const;
  void push_input();
  void drain();

  const SerialPort& port_;
  std::uint32_t id_;
  std::string group_;
  pid_t first_ = 0;
  /// The agent's ends.
  std::array<Fd, 3> stdio_;
  std::string unsent_;
};

}  // namespace vgrid::agent
