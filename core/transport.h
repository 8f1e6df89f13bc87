// A host's network, as its sockets see it: TCP streams, and IP packets for everything else.
// Ports belong to the sockets; a transport only carries bytes and says when they arrive.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "core/address.h"
#include "core/byte_rope.h"
#include "core/net_counters.h"
#include "core/net_settings.h"
#include "core/packet_filter.h"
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
  /// IP_TTL, and IPV6_UNICAST_HOPS.
  std::uint8_t time_to_live = kInitialTtl;
  std::uint8_t hop_limit = kInitialTtl;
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
  /// What ICMP has said since the peer was last heard, or 0. SO_ERROR reports it once.
  virtual int take_soft_error() = 0;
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
  /// Returns whether a socket other than a raw one took the packet.
  virtual bool deliver(const IpPacket& packet, Interface interface) = 0;
  /// Whether TCP's segments must be delivered too.
  virtual bool has_raw_tcp_socket() const = 0;
  virtual bool has_joined(IpAddress group, Interface interface) const = 0;
};

/// A TCP connection of the host, whether or not it still has a socket.
struct TcpEntry {
  FourTuple ends;
  StreamStatistics statistics;
  StreamOptions options;
  /// What has arrived and not been consumed.
  Bytes received;
};

class Transport {
 public:
  /// Sees each packet as it crosses an interface.
  using Sniffer = std::function<void(const IpPacket& packet, Interface interface, bool is_outgoing)>;
  struct SendOptions {
    /// For a packet to a group: where it goes out, and whether this host gets a copy.
    Interface interface = Interface::eth0;
    bool loops_back = true;
    /// Whether what ICMP has said of the path's MTU counts.
    bool heeds_path_mtu = true;
  };

  virtual ~Transport() = default;

  /// With no user, the host refuses whatever reaches it.
  virtual void attach(TransportUser* user) = 0;
  /// The errno with which sending to this address fails at once, or 0.
  virtual int send_error(IpAddress destination) = 0;
  virtual Bytes interface_mtu(Interface interface) = 0;
  /// The MTU of the interface, or a smaller one that ICMP has told of.
  virtual Bytes path_mtu(IpAddress destination) = 0;
  virtual bool in_use(const FourTuple& ends) const = 0;
  /// Whether a connection that has outlived its socket, as in TIME_WAIT, has this port and `conflicts`.
  using Conflict = std::function<bool(IpAddress address, bool shares_port)>;
  virtual bool holds_port(std::uint16_t port, const Conflict& conflicts) const = 0;
  virtual std::unique_ptr<Stream> connect(const FourTuple& ends, const StreamOptions& options) = 0;
  /// Returns when the packet will have left the host, or nothing if the host's own filter has stopped it.
  virtual std::optional<Instant> send(const IpPacket& packet, const SendOptions& options) = 0;

  virtual const HostNetwork& settings() const = 0;
  /// Returns when the rest of the grid will know of new addresses, or of eth0's new state.
  virtual Instant configure(const HostNetwork& settings) = 0;
  /// Draws an address's packets to this host again, as a gratuitous ARP does.
  virtual void advertise(IpAddress address) = 0;
  /// Whether other hosts' packets can pass through this one.
  virtual bool may_forward() const = 0;
  /// Either may be null.
  virtual void set_filter(PacketFilter* filter) = 0;
  virtual void set_sniffer(Sniffer sniffer) = 0;
  virtual bool has_filter() const = 0;
  virtual NetCounters counters() const = 0;
  virtual std::vector<TcpEntry> connections() const = 0;
};

}  // namespace vgrid
