// What TCP and datagram stand-ins have in common: addresses, ports, options and a pending error.
// Methods that answer a call throw CallError to fail it.
#pragma once

#include "interpose/net/socket_address.h"
#include "interpose/net/socket_options.h"
#include "interpose/task/call.h"
#include "interpose/task/host_context.h"
#include "interpose/task/ring_socket.h"
#include "interpose/task/stand_in.h"

namespace vgrid {

class HostSockets;

class Socket : public StandIn, public fast::RingSocket {
 public:
  struct Kind {
    int family;
    int type;
    int protocol;
  };

  Socket(HostSockets& sockets, const Kind& kind);
  ~Socket() override;

  const Kind& kind() const { return kind_; }
  const SocketOptions& options() const { return options_; }
  const Endpoint& local() const { return local_; }
  /// Whether what is sent to this address of the host can be for this socket. By default, it has come in by
  /// the interface that has the address.
  bool covers(IpAddress address, std::optional<Interface> interface = std::nullopt) const;
  /// Whether the two may have the same port.
  bool can_share_port_with(const Socket& other) const;
  virtual bool is_listening() const { return false; }

  void bind(const SocketAddress& address, const std::function<bool()>& is_privileged);
  virtual Outcome connect(Call& call, GuestFile& file, const SocketAddress& address) = 0;
  virtual Outcome shut_down(int how) = 0;
  virtual std::optional<Endpoint> peer() const { return peer_; }
  virtual void set_option(OptionName option, std::string_view value);
  virtual std::string get_option(OptionName option, GuestFile& file);
  /// The answer to FIONREAD, SIOCOUTQ or SIOCOUTQNSD.
  virtual int queued(unsigned long request, const GuestFile& file) const = 0;

  /// Whether its socket pair shows other poll events than a real socket would. It must then be in
  /// `HostSockets::to_correct`.
  virtual bool needs_corrected_events() const = 0;
  bool is_on_network() const override { return true; }
  bool may_poll() const override;

 protected:
  /// Where a packet for `address` goes.
  Endpoint destination(const SocketAddress& address) const;
  /// Throws if it cannot be reached now. `interface` is the one that was chosen for a group.
  void check_route(IpAddress to, std::optional<Interface> interface = std::nullopt) const;
  IpAddress source_towards(IpAddress destination) const;
  const HostNetwork& network() const;
  /// Takes an ephemeral port, if the socket has none.
  void ensure_port(const std::optional<FourTuple>& connection = std::nullopt);
  void share_listeners_port();
  void release_port();
  virtual int take_error(GuestFile& file);
  [[noreturn]] void refuse(const std::string& what, int error) const;

  HostSockets& sockets_;
  HostContext& host_;
  Kind kind_;
  SocketOptions options_;
  Endpoint local_;
  /// What `bind` asked for. The rest of `local_` was chosen by `connect`.
  Endpoint asked_;
  std::optional<Endpoint> peer_;
  int error_ = 0;

 private:
  /// Whether the port is still taken by a connection whose socket is gone, as in TIME_WAIT.
  bool meets_closed_connection(std::uint16_t port) const;

  bool holds_port_ = false;
};

}  // namespace vgrid
