// The connections that wait for `accept` on a listening TCP socket.
#pragma once

#include <deque>
#include <map>

#include "core/event_queue.h"
#include "core/transport.h"

namespace vgrid {

class AcceptQueue {
 public:
  struct Connection {
    FourTuple ends;
    std::unique_ptr<Stream> stream;
  };

  /// `grown` is called whenever another connection can be accepted.
  AcceptQueue(EventQueue& events, Owner owner, std::function<void()> grown)
      : events_(events), owner_(owner), grown_(std::move(grown)) {}

  void set_backlog(std::size_t backlog) { backlog_ = backlog; }
  std::size_t backlog() const { return backlog_; }
  std::size_t size() const { return ready_.size(); }
  /// As on Linux, one more connection than the backlog fits.
  bool has_room() const { return ready_.size() <= backlog_; }

  /// With TCP_DEFER_ACCEPT, a connection waits for up to `deferral` until it brings data.
  void add(const FourTuple& ends, std::unique_ptr<Stream> stream, Duration deferral);
  /// The oldest. There must be one.
  Connection take();
  void reset_all();

 private:
  struct Deferred {
    std::unique_ptr<Stream> stream;
    std::unique_ptr<Timer> timeout;
  };

  void end_deferral(FourTuple ends);

  EventQueue& events_;
  Owner owner_;
  std::function<void()> grown_;
  std::size_t backlog_ = 0;
  std::deque<Connection> ready_;
  std::map<FourTuple, Deferred> deferred_;
};

}  // namespace vgrid
