// A host's network, as its sockets see it: TCP streams, and IP packets for everything else.
// Ports belong to the sockets; a transport only carries bytes and says when they arrive.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/address.h"
#include "core/ip_packet.h"
#include "core/tcp_settings.h"
#include "core/units.h"

namespace vgrid {

struct Keepalive {
  Duration idle = 7200s;
  Duration interval = 75s;
  int probes = 9;
};

struct StreamOptions {
  bool no_delay = false;
  bool cork = false;
  /// Room for data. Where unset, the buffer follows the connection's needs.
  std::optional<Bytes> send_buffer;
  std::optional<Bytes> receive_buffer;
  std::optional<Keepalive> keepalive;
  /// How long data may stay unacknowledged; zero leaves it to the count of retries.
  Duration user_timeout{};
  int syn_retries = 6;
  TcpSettings tcp;
};

/// What TCP_INFO reports. Windows are in segments.
struct StreamStatistics {
  Duration round_trip{};
  Duration round_trip_variation{};
  Duration least_round_trip{};
  Duration retransmission_timeout{};
  std::uint32_t segment_size = 0;
  std::uint32_t congestion_window = 0;
  std::uint32_t slow_start_threshold = 0;
  std::uint32_t segments_in_flight = 0;
  std::uint32_t retransmissions = 0;
  Bytes peer_window;
  Bytes send_buffer;
  Bytes unacknowledged;  ///< Sent or not.
  Bytes unsent;
  Bytes acknowledged;
  Bytes received;
};

/// One end of a TCP connection. Destroying it closes it: what was sent is still delivered.
class Stream {
 public:
  virtual ~Stream() = default;

  /// `changed` is called whenever one of the answers below may be different.
  virtual void observe(std::function<void()> changed) = 0;
  virtual void configure(const StreamOptions& options) = 0;

  virtual bool established() const = 0;
  /// The errno that ended the connection, or 0.
  virtual int error() const = 0;
  virtual StreamStatistics statistics() const = 0;

  virtual std::size_t send_room() const = 0;
  virtual void send(std::string_view bytes) = 0;
  virtual void finish_sending() = 0;

  /// The start of what has arrived and not been consumed.
  virtual std::string_view received() const = 0;
  virtual void consume(std::size_t size) = 0;
  /// Whether the peer has finished sending. Some of it may still be in `received()`.
  virtual bool peer_finished() const = 0;

  /// Ends the connection with a reset.
  virtual void abort() = 0;
};

/// The sockets of a host, as its transport sees them.
class TransportUser {
 public:
  /// The answer to a request for a connection. A host whose backlog is full stays silent.
  struct Admission {
    enum class Verdict { accept, refuse, ignore } verdict;
    StreamOptions options;
  };

  virtual ~TransportUser() = default;
  virtual Admission admit(const FourTuple& ends) = 0;
  /// Hands over an admitted connection whose handshake is complete.
  virtual void accept(const FourTuple& ends, std::unique_ptr<Stream> stream) = 0;
  /// Returns whether a socket took the packet.
  virtual bool deliver(const IpPacket& packet) = 0;
};

class Transport {
 public:
  virtual ~Transport() = default;

  /// With no user, the host refuses whatever reaches it.
  virtual void attach(TransportUser* user) = 0;
  /// Whether the address is this host's or on the grid. What a failed link cuts off stays silent.
  virtual bool reaches(Ipv4 destination) = 0;
  virtual Bytes path_mtu(Ipv4 destination) = 0;
  virtual bool in_use(const FourTuple& ends) const = 0;
  virtual std::unique_ptr<Stream> connect(const FourTuple& ends, const StreamOptions& options) = 0;
  virtual void send(const IpPacket& packet) = 0;
  /// How long the host's own link needs for what it already holds for `destination`, beyond `allowance`.
  virtual Duration backlog(Ipv4 destination, Bytes allowance) = 0;
};

}  // namespace vgrid
