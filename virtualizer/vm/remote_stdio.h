// The worker's ends of the stdin, stdout and stderr of a program that runs inside a virtual machine.
#pragma once

#include "interpose/trace/watcher.h"
#include "virtualizer/vm/agent_protocol.h"

namespace vgrid::vm {

class RemoteStdio {
 public:
  using Say = std::function<void(Opcode opcode, std::string_view bytes)>;

  /// Says what the agent must know before the launch.
  RemoteStdio(std::array<Fd, 3> stdio, bool on_terminal, Watcher& watcher, Say say);
  RemoteStdio(const RemoteStdio&) = delete;

  /// Call after the launch, and whenever the agent has taken the last input.
  void allow_input();
  void write(int number, std::string_view bytes);

 private:
  void pass_input();

  std::array<Fd, 3> stdio_;
  bool on_terminal_;
  Watcher& watcher_;
  Say say_;
  bool may_send_ = false;
  std::optional<Watcher::Watch> watch_;
};

}  // namespace vgrid::vm
