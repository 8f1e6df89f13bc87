// The Unix socket between the controller and rank 0. Sending never waits, so neither can hold the other up.
#pragma once

#include <deque>

#include "coordinator/cluster/messages.h"
#include "core/fd.h"

namespace vgrid::cluster {

class ControlSocket {
 public:
  explicit ControlSocket(Fd socket) : socket_(std::move(socket)) {}

  /// Names are in the abstract namespace, and so leave no file.
  static Fd listen_as(const std::string& name);
  /// Nothing unless a process of this user connects within `patience`.
  static std::optional<ControlSocket> answer(const Fd& listener, Duration patience);
  static ControlSocket call(const std::string& name);

  void send(const Message& message);
  /// Writes what it can, and returns the next message. Waits for up to `patience`.
  std::optional<Message> receive(Duration patience = 0s);
  /// The other side has gone, and all of its messages have been taken.
  bool is_closed() const { return closed_ && received_.empty(); }

 private:
  void write_some();
  void read_some();

  Fd socket_;
  std::deque<std::string> unsent_;
  std::size_t sent_of_first_ = 0;
  std::string partial_;
  std::deque<Message> received_;
  bool closed_ = false;
};

}  // namespace vgrid::cluster
