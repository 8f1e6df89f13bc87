// Messages between MPI ranks. No call waits, since MPI would wait by spinning, and for ever if a rank has
// died. For one thread at a time.
#pragma once

#include <memory>

#include "coordinator/cluster/messages.h"

namespace vgrid::cluster {

class MpiWorld {
 public:
  MpiWorld();
  MpiWorld(const MpiWorld&) = delete;
  ~MpiWorld();

  int rank() const { return rank_; }
  int size() const { return size_; }

  void send(Message message);
  /// Moves everything on. Returns what has arrived, in each sender's order.
  std::vector<Message> poll();
  bool is_sending(MessageType type) const;
  bool is_receiving() const;
  /// Returns once every rank has called it.
  static void finish();

 private:
  struct Transfers;

  int rank_ = 0;
  int size_ = 0;
  std::unique_ptr<Transfers> transfers_;
};

}  // namespace vgrid::cluster
