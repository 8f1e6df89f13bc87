// Requests and replies as records on a TCP connection of the modelled network.
#pragma once

#include <deque>

#include "core/event_queue.h"
#include "core/transport.h"
#include "interpose/nfs/protocol.h"

namespace vgrid::nfs {

/// Who sends a request.
struct Envelope {
  std::size_t file_system = 0;
  HostId client{};
  /// Counts the client's crashes.
  std::uint32_t boot = 0;
  std::uint64_t number = 0;
  /// The client has the replies to all requests before this one.
  std::uint64_t first_unanswered = 0;
};

struct Record {
  std::string header;
  ByteRope data;

  static Record of(const Envelope& envelope, const Request& request);
  static Record of(std::uint64_t number, const Reply& reply);
  std::pair<Envelope, Request> as_request() const;
  std::pair<std::uint64_t, Reply> as_reply() const;
};

class Channel {
 public:
  /// `ended` may destroy the channel.
  Channel(EventQueue& events, Owner owner, std::unique_ptr<Stream> stream,
          std::function<void(const Record&)> take, std::function<void()> ended);
  Channel(const Channel&) = delete;

  /// The record is made only when TCP has room for it, so that waiting ones take no memory.
  void send(std::function<Record()> make);
  bool was_established() const { return was_established_; }

 private:
  void pump();
  void write();
  bool read();

  EventQueue& events_;
  std::unique_ptr<Stream> stream_;
  std::function<void(const Record&)> take_;
  std::function<void()> ended_;
  Timer pumping_;
  std::deque<std::function<Record()>> waiting_;
  ByteRope out_;
  ByteRope in_;
  bool was_established_ = false;
};

}  // namespace vgrid::nfs
