// A host's network, as its sockets see it: TCP streams, and IP packets for everything else.
// Ports belong to the sockets; a transport only carries bytes and says when they arrive.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/address.h"
#include "core/byte_rope.h"
#include "core/ip_packet.h"
#include "core/net_settings.h"
#include "core/stream_statistics.h"

namespace vgrid {

struct Keepalive {
  Duration idle;
  Duration interval;
  int probes;
};

/// What a program has set on its socket.
struct StreamOptions {
  /// The host's settings, but for those that an option overrides.
  NetSettings host;
  bool no_delay = false;
  bool cork = false;
  /// In Linux's measure, which counts bookkeeping too. Where unset, a buffer follows the connection's needs.
  std::optional<Bytes> send_buffer;
  std::optional<Bytes> receive_buffer;
  std::optional<Bytes> window_clamp;
  /// SO_RCVLOWAT.
  Bytes least_to_read{1};
  std::optional<BitRate> max_pacing_rate;
  /// TCP_MAXSEG.
  std::optional<std::uint32_t> largest_segment;
  std::optional<Keepalive> keepalive;
  /// How long data may stay unacknowledged; zero leaves it to the count of retries.
  Duration user_timeout{};
  bool has_linear_timeouts = false;
  /// SO_REUSEADDR or SO_REUSEPORT.
  bool shares_port = false;
};

/// One end of a TCP connection. Destroying it closes it: what was sent is still delivered.
class Stream {
 public:
  virtual ~Stream() = default;

  /// `changed` is called whenever one of the answers below may be different.
  virtual void observe(std::function<void()> changed) = 0;
  virtual void configure(const StreamOptions& options) = 0;
  /// TCP_QUICKACK, which TCP itself may change again.
  virtual void set_quick_ack(bool is_on) = 0;

  virtual bool established() const = 0;
  /// The errno that ended the connection, or 0.
  virtual int error() const = 0;
  virtual StreamStatistics statistics() const = 0;

  /// How much a write may add to the send buffer, before it must ask again.
  virtual std::size_t send_room() const = 0;
  /// Whether poll would report POLLOUT, once `more` bytes had been added. That takes more room than a write.
  virtual bool is_writable(std::size_t more) const = 0;
  virtual void send(const ByteRope& bytes) = 0;
  virtual void finish_sending() = 0;

  /// What has arrived and not been consumed.
  virtual const ByteRope& received() const = 0;
  /// Takes bytes off `received()`. They fill the receive buffer until `note_read` is called for them.
  virtual void consume(std::size_t size) = 0;
  virtual void note_read(std::size_t size) = 0;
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
  /// Whether a connection that has outlived its socket, as in TIME_WAIT, has this port and `conflicts`.
  using Conflict = std::function<bool(Ipv4 address, bool shares_port)>;
  virtual bool holds_port(std::uint16_t port, const Conflict& conflicts) const = 0;
  virtual std::unique_ptr<Stream> connect(const FourTuple& ends, const StreamOptions& options) = 0;
  /// Returns when the packet will have left the host.
  virtual Instant send(const IpPacket& packet) = 0;
};

}  // namespace vgrid
