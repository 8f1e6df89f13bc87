// A rank's messages: to and from the controller, through rank 0, and to the other workers.
//
// A thread of its own keeps up the heartbeats, since one turn of a guest can take any time.
#pragma once

#include <map>
#include <mutex>

#include "coordinator/cluster/control_socket.h"
#include "coordinator/cluster/rank/mpi_world.h"
#include "core/cycle_counter.h"

namespace vgrid::cluster {

/// The controller has no more use for this rank.
struct ShutDown {};

class Messenger {
 public:
  /// Only rank 0 uses the name of the controller's ControlSocket.
  explicit Messenger(const std::string& socket_name);

  void tell_controller(MessageType type, std::string bytes = {});
  /// Throws ShutDown.
  Message await_controller();
  void tell_rank(Message message);
  /// Calls `meanwhile` in place of sleeping, for as long as that finds something to do. This and the next
  /// throw Interrupted if the run has been halted.
  std::string await_rank(int rank, MessageType type, const std::function<bool()>& meanwhile);
  /// A long message moves only while its sender polls.
  void finish_telling_ranks();

  /// Ends the process.
  [[noreturn]] void leave();

 private:
  void wait_until(const std::function<bool()>& holds, const std::function<bool()>& meanwhile = nullptr);
  /// Returns whether anything came.
  bool poll();
  void take(Message message);
  bool is_telling_ranks() const;
  void send_to_controller(MessageType type, std::string bytes);
  void send_heartbeats();

  std::mutex mutex_;
  MpiWorld world_;
  std::optional<ControlSocket> control_;
  RealClock::time_point next_control_poll_{};
  std::deque<Message> from_controller_;
  std::map<std::pair<int, MessageType>, std::deque<std::string>> from_ranks_;
  std::optional<std::string> shutdown_;
  int missed_heartbeats_ = 0;
};

}  // namespace vgrid::cluster
