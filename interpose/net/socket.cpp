#include "interpose/net/socket.h"

#include <fmt/format.h>
#include <netinet/in.h>
#include <poll.h>

#include "interpose/net/host_sockets.h"

namespace vgrid {
namespace {

constexpr OptionName kOnlyIpv6{IPPROTO_IPV6, IPV6_V6ONLY};

bool is_broadcast(Ipv4 address) { return address.bits == INADDR_BROADCAST || address.bits == 0x0affffff; }

bool is_group(Ipv4 address) { return IN_MULTICAST(address.bits) || is_broadcast(address); }

}  // namespace

Socket::Socket(HostSockets& sockets, const Kind& kind)
    : StandIn(sockets.host().worker),
      sockets_(sockets),
      host_(sockets.host()),
      kind_(kind),
      options_(kind.family, kind.protocol, host_.net_settings),
      ipv4_only_(kind.family == AF_INET) {}

Socket::~Socket() {
  release_port();
  sockets_.to_correct.erase(this);
}

bool Socket::covers(Ipv4 address) const {
  if (const int bound = options_.interface();
      bound != 0 && bound != (address.is_loopback() ? kLoopbackIndex : kEthernetIndex))
    return false;
  if (!local_.address.is_any()) return address == local_.address;
  return address == kLoopback6 ? !ipv4_only_ : !options_[kOnlyIpv6];
}

bool Socket::can_share_port_with(const Socket& other) const {
  const auto both_have = [&](int name) {
    return options_[{SOL_SOCKET, name}] && other.options_[{SOL_SOCKET, name}];
  };
  if (both_have(SO_REUSEPORT) || (both_have(SO_REUSEADDR) && !other.is_listening())) return true;
  for (const Ipv4 address : {local_.address, other.local_.address, kLoopback, kLoopback6}) {
    if (!address.is_any() && covers(address) && other.covers(address)) return false;
  }
  return true;
}

bool Socket::meets_closed_connection(std::uint16_t port) const {
  return kind_.protocol == IPPROTO_TCP &&
         sockets_.transport().holds_port(port, [&](Ipv4 address, bool shares_port) {
           return covers(address) && !(shares_port && options_.shares_port());
         });
}

void Socket::bind(const SocketAddress& address, const std::function<bool()>& is_privileged) {
  if (address.family != kind_.family) throw CallError{kind_.family == AF_INET6 ? EINVAL : EAFNOSUPPORT};
  if (holds_port_ || peer_ || (address.is_ipv4 && options_[kOnlyIpv6])) throw CallError{EINVAL};
  const Ipv4 wanted = address.endpoint.address;
  const bool own = wanted.is_any() || wanted.is_loopback() || wanted == host_.facts().address;
  const bool is_free = options_[{IPPROTO_IP, IP_FREEBIND}] || options_[{IPPROTO_IPV6, IPV6_FREEBIND}];
  if (address.is_foreign || (!own && !is_free && !is_group(wanted))) throw CallError{EADDRNOTAVAIL};
  if (kind_.type == SOCK_RAW) {
    local_ = asked_ = {wanted};
    return;
  }
  const std::uint16_t port = address.endpoint.port;
  if (port != 0 && port < IPPORT_RESERVED && kind_.protocol != IPPROTO_ICMP && !is_privileged())
    throw CallError{EACCES};
  local_ = address.endpoint;
  ipv4_only_ = address.is_ipv4;
  if (local_.port != 0 &&
      (!sockets_.ports(kind_.protocol).is_free_for(*this) || meets_closed_connection(local_.port))) {
    local_ = {};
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
  if (address.is_foreign || (address.is_ipv4 && options_[kOnlyIpv6])) throw CallError{ENETUNREACH};
  Endpoint to = address.endpoint;
  if (to.address.is_any()) to.address = address.is_ipv4 ? kLoopback : kLoopback6;
  if (is_group(to.address) && kind_.type != SOCK_STREAM) {
    if (is_broadcast(to.address) && !options_[{SOL_SOCKET, SO_BROADCAST}]) throw CallError{EACCES};
    refuse("sending to a multicast or broadcast address", ENETUNREACH);
  }
  const bool is_local = to.address.is_loopback() || to.address == host_.facts().address;
  if (!is_local && options_.interface() == kLoopbackIndex) throw CallError{ENETUNREACH};
  if (!sockets_.transport().reaches(to.address)) {
    throw CallError{to.address.is_on_grid() ? EHOSTUNREACH : ENETUNREACH};
  }
  if (local_.address.is_loopback() && !is_local) throw CallError{EINVAL};
  return to;
}

Ipv4 Socket::source_towards(Ipv4 destination) const {
  if (!local_.address.is_any() && !is_group(local_.address)) return local_.address;
  if (destination == kLoopback6) return kLoopback6;
  return destination.is_loopback() ? kLoopback : host_.facts().address;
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
    number = sockets_.mtu_towards(peer_->address);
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
