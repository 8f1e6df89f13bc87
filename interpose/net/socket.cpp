#include "interpose/net/socket.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <poll.h>

#include "interpose/net/host_sockets.h"

namespace vgrid {
namespace {

constexpr OptionName kOnlyIpv6{IPPROTO_IPV6, IPV6_V6ONLY};

Endpoint unbound(int family) { return {family == AF_INET ? kAny4 : IpAddress()}; }

}  // namespace

Socket::Socket(HostSockets& sockets, const Kind& kind)
    : StandIn(sockets.host().worker),
      sockets_(sockets),
      host_(sockets.host()),
      kind_(kind),
      options_(kind.family, kind.protocol, host_.net_settings),
      local_(unbound(kind.family)),
      asked_(local_) {}

Socket::~Socket() {
  release_port();
  sockets_.to_correct.erase(this);
}

const HostNetwork& Socket::network() const { return sockets_.transport().settings(); }

bool Socket::covers(IpAddress address, std::optional<Interface> interface) const {
  const auto bound = options_.interface();
  if (bound && bound != interface.value_or(address.is_loopback() ? Interface::lo : Interface::eth0))
    return false;
  if (!local_.address.is_any()) return address == local_.address;
  return local_.address.is_v4() ? address.is_v4() : !address.is_v4() || !options_[kOnlyIpv6];
}

bool Socket::can_share_port_with(const Socket& other) const {
  const auto both_have = [&](int name) {
    return options_[{SOL_SOCKET, name}] && other.options_[{SOL_SOCKET, name}];
  };
  if (both_have(SO_REUSEPORT) || (both_have(SO_REUSEADDR) && !other.is_listening())) return true;
  for (const IpAddress address : {local_.address, other.local_.address, kLoopback, kLoopback6}) {
    if (!address.is_any() && covers(address) && other.covers(address)) return false;
  }
  return true;
}

bool Socket::meets_closed_connection(std::uint16_t port) const {
  return kind_.protocol == IPPROTO_TCP &&
         sockets_.transport().holds_port(port, [&](IpAddress address, bool shares_port) {
           return covers(address) && !(shares_port && options_.shares_port());
         });
}

void Socket::bind(const SocketAddress& address, const std::function<bool()>& is_privileged) {
  if (address.family != kind_.family) throw CallError{kind_.family == AF_INET6 ? EINVAL : EAFNOSUPPORT};
  const IpAddress wanted = address.endpoint.address;
  if (holds_port_ || peer_ || (wanted.is_v4() && options_[kOnlyIpv6])) throw CallError{EINVAL};
  if (wanted.needs_scope() && address.scope == 0 && !options_.interface()) throw CallError{EINVAL};
  const bool own = wanted.is_any() || network().is_own(wanted);
  const bool is_free = options_[{IPPROTO_IP, IP_FREEBIND}] || options_[{IPPROTO_IPV6, IPV6_FREEBIND}];
  if (!own && !is_free && !network().is_group(wanted)) throw CallError{EADDRNOTAVAIL};
  if (kind_.type == SOCK_RAW) {
    local_ = asked_ = {wanted};
    return;
  }
  const std::uint16_t port = address.endpoint.port;
  if (port != 0 && port < IPPORT_RESERVED && kind_.protocol != icmp_protocol(kind_.family == AF_INET) &&
      !is_privileged())
    throw CallError{EACCES};
  local_ = address.endpoint;
  if (local_.port != 0 &&
      (!sockets_.ports(kind_.protocol).is_free_for(*this) || meets_closed_connection(local_.port))) {
    local_ = unbound(kind_.family);
    throw CallError{EADDRINUSE};
  }
  asked_ = local_;
  ensure_port();
  if (kind_.protocol == IPPROTO_UDP) sockets_.announce(local_.port);
}

void Socket::ensure_port(const std::optional<FourTuple>& connection) {
  if (holds_port_) return;
  Ports& ports = sockets_.ports(kind_.protocol);
  if (asked_.port == 0) {
    local_.port = ports.next_ephemeral(host_.net_settings, [&](std::uint16_t port) {
      if (!connection) return !meets_closed_connection(port);
      return !sockets_.transport().in_use({{connection->local.address, port}, connection->remote});
    });
  }
  ports.add(*this);
  holds_port_ = true;
}

void Socket::share_listeners_port() {
  sockets_.ports(kind_.protocol).add_accepted(*this);
  holds_port_ = true;
}

void Socket::release_port() {
  if (std::exchange(holds_port_, false)) sockets_.ports(kind_.protocol).remove(*this);
}

Endpoint Socket::destination(const SocketAddress& address) const {
  // A datagram socket of IPv6 takes a plain IPv4 address too.
  const bool lenient = address.family == AF_INET && kind_.type != SOCK_STREAM;
  if (address.family != kind_.family && !lenient)
    throw CallError{address.family == AF_INET ? EINVAL : EAFNOSUPPORT};
  Endpoint to = address.endpoint;
  if (to.address.is_v4() && options_[kOnlyIpv6]) throw CallError{ENETUNREACH};
  if (to.address.is_any()) to.address = to.address.is_v4() || local_.address.is_v4() ? kLoopback : kLoopback6;
  if (to.address.is_v4() != local_.address.is_v4() && local_.address != IpAddress())
    throw CallError{to.address.is_v4() ? ENETUNREACH : EAFNOSUPPORT};
  if (address.scope != 0 && !interface_numbered(address.scope)) throw CallError{ENETUNREACH};
  return to;
}

void Socket::check_route(IpAddress to, std::optional<Interface> interface) const {
  if (network().is_group(to)) {
    if (kind_.type == SOCK_STREAM) throw CallError{ENETUNREACH};
    if (!to.is_multicast() && !options_[{SOL_SOCKET, SO_BROADCAST}]) throw CallError{EACCES};
    if (interface == Interface::lo) return;
  }
  const bool is_local = network().is_own(to);
  if (!is_local && options_.interface() == Interface::lo) throw CallError{ENETUNREACH};
  if (const int error = sockets_.transport().send_error(to)) throw CallError{error};
  if (local_.address.is_loopback() && !is_local) throw CallError{EINVAL};
}

IpAddress Socket::source_towards(IpAddress destination) const {
  if (!local_.address.is_any() && !network().is_group(local_.address)) {
    if (!network().is_own(local_.address) && !network().is_own(destination)) throw CallError{ENETUNREACH};
    return local_.address;
  }
  const auto source = network().source_towards(destination);
  if (!source) throw CallError{EADDRNOTAVAIL};
  return *source;
}

void Socket::refuse(const std::string& what, int error) const {
  host_.warn(*last_user(), what + " is not supported; it fails as on a kernel without it");
  throw CallError{error};
}

void Socket::set_option(OptionName option, std::string_view value) {
  if (option == kOnlyIpv6 && holds_port_) throw CallError{EINVAL};
  if (!options_.set(option, value)) refuse(option_text(option), ENOPROTOOPT);
}

std::string Socket::get_option(OptionName option, GuestFile& file) {
  std::optional<int> number;
  if (option == OptionName{SOL_SOCKET, SO_ERROR}) number = take_error(file);
  if (option == OptionName{SOL_SOCKET, SO_TYPE}) number = kind_.type;
  if (option == OptionName{SOL_SOCKET, SO_DOMAIN}) number = kind_.family;
  if (option == OptionName{SOL_SOCKET, SO_PROTOCOL}) number = kind_.protocol;
  if (option == OptionName{SOL_SOCKET, SO_ACCEPTCONN}) number = is_listening();
  if (option == OptionName{IPPROTO_IP, IP_MTU} ||
      (option == OptionName{IPPROTO_IPV6, IPV6_MTU} && kind_.family == AF_INET6)) {
    if (!peer_) throw CallError{ENOTCONN};
    number = static_cast<int>(sockets_.transport().path_mtu(peer_->address).count);
  }
  if (number) return std::string(bytes_of(*number));
  // An Internet socket has no credentials for its peer.
  if (option == OptionName{SOL_SOCKET, SO_PEERCRED}) return std::string(bytes_of(ucred{0, ~0U, ~0U}));
  auto value = options_.get(option);
  if (!value) throw CallError{ENOPROTOOPT};
  return std::move(*value);
}

int Socket::take_error(GuestFile&) { return std::exchange(error_, 0); }

}  // namespace vgrid
