// What one worker's part of the network sends to the others', until the end of the window.
#pragma once

#include <map>
#include <string>

#include "core/event_queue.h"
#include "grid/partition.h"

namespace vgrid {

/// An event for another worker's queue. `Network::receive` makes sense of the bytes.
struct RemoteEvent {
  EventQueue::Key key;
  Owner owner;
  std::string bytes;
};

class Outbox {
 public:
  /// The last byte of a remote event says whom it is for.
  static constexpr char kForModel = 0;
  static constexpr char kAnnouncement = 1;
  static constexpr char kGuestEvent = 2;

  Outbox(EventQueue& events, Share share);

  const Share& share() const { return share_; }
  void post(NodeId from, NodeId to, Instant arrival, std::string bytes);
  /// Arrives one lookahead from now.
  void post_to_all(const std::string& bytes);
  /// To all other workers too. The bytes end in their kind.
  void post_announcement(const EventQueue::Key& key, const std::string& bytes) { add_for_all(key, bytes); }

  /// When the first of the waiting remote events is due.
  Instant earliest() const { return earliest_; }
  /// For each worker that is to get any.
  std::map<std::size_t, std::vector<RemoteEvent>> take();

 private:
  void add_for_all(const EventQueue::Key& key, const std::string& bytes);
  void add(std::size_t worker, RemoteEvent remote);

  EventQueue& events_;
  Share share_;
  /// Makes the events that no node does, as no other worker can use its count.
  Owner speaker_;
  std::map<std::size_t, std::vector<RemoteEvent>> remote_events_;
  Instant earliest_ = kNever;
};

}  // namespace vgrid
