// What the fast path asks of a socket that a guest may use through the SocketRing.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace vgrid::fast {

class RingSocket {
 public:
  /// What calls could do now that would only succeed, and change nothing else.
  struct Offer {
    struct Datagram {
      std::string_view data;
      std::string sender;
    };

    bool is_stream = false;
    std::size_t room = 0;
    /// The `destination_key`s to which a datagram can be sent.
    std::span<const std::uint64_t> destinations;
    std::size_t unread = 0;
    std::vector<Datagram> datagrams;
  };
  /// What is left to do at the call's own time. It may be empty.
  using Effect = std::function<void()>;

  virtual ~RingSocket() = default;
  virtual Offer offer(std::size_t most_datagrams) const = 0;
  /// Whether the kernel's poll is right about every socket of the host.
  virtual bool may_poll() const = 0;
  // These are called at the end of the turn, in the order of the guest's calls.
  virtual Effect note_sent(std::string_view data, std::string_view destination) = 0;
  virtual Effect note_received(std::size_t size) = 0;
};

}  // namespace vgrid::fast
