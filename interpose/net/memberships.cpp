#include "interpose/net/memberships.h"

#include <netinet/in.h>

#include <algorithm>

#include "interpose/net/socket_address.h"

namespace vgrid {
namespace {

struct MembershipChange {
  enum class Action { join, leave, add_source, drop_source, block, unblock };
  Action action;
  IpAddress group;
  std::optional<Interface> interface;
  IpAddress source;
};

std::optional<MembershipChange::Action> action_of(OptionName option) {
  using enum MembershipChange::Action;
  static const std::map<OptionName, MembershipChange::Action> actions{
      {{IPPROTO_IP, IP_ADD_MEMBERSHIP}, join},
      {{IPPROTO_IP, IP_DROP_MEMBERSHIP}, leave},
      {{IPPROTO_IP, IP_ADD_SOURCE_MEMBERSHIP}, add_source},
      {{IPPROTO_IP, IP_DROP_SOURCE_MEMBERSHIP}, drop_source},
      {{IPPROTO_IP, IP_BLOCK_SOURCE}, block},
      {{IPPROTO_IP, IP_UNBLOCK_SOURCE}, unblock},
      {{IPPROTO_IPV6, IPV6_ADD_MEMBERSHIP}, join},
      {{IPPROTO_IPV6, IPV6_DROP_MEMBERSHIP}, leave},
      {{IPPROTO_IP, MCAST_JOIN_GROUP}, join},
      {{IPPROTO_IP, MCAST_LEAVE_GROUP}, leave},
      {{IPPROTO_IP, MCAST_JOIN_SOURCE_GROUP}, add_source},
      {{IPPROTO_IP, MCAST_LEAVE_SOURCE_GROUP}, drop_source},
      {{IPPROTO_IP, MCAST_BLOCK_SOURCE}, block},
      {{IPPROTO_IP, MCAST_UNBLOCK_SOURCE}, unblock}};
  // Those that begin with MCAST_ are the same for both versions.
  if (option.level == IPPROTO_IPV6 && option.name >= MCAST_JOIN_GROUP) option.level = IPPROTO_IP;
  const auto found = actions.find(option);
  return found == actions.end() ? std::nullopt : std::optional(found->second);
}

template <class Request>
Request request_in(std::string_view value) {
  if (value.size() < sizeof(Request)) throw CallError{EINVAL};
  return header_at<Request>(value, 0);
}

MembershipChange decode_membership(OptionName option, std::string_view value, const HostNetwork& host) {
  const auto address = [](const auto& field) { return IpAddress::of_bytes(bytes_of(field)); };
  const auto stored = [](const sockaddr_storage& field) {
    return SocketAddress::of_bytes(bytes_of(field)).endpoint.address;
  };
  const MembershipChange::Action action = action_of(option).value();
  const bool has_source = action > MembershipChange::Action::leave;
  if (option.name >= MCAST_JOIN_GROUP) {
    const auto request = request_in<group_req>(value);
    return {action, stored(request.gr_group), interface_meant(host, request.gr_interface, {}),
            has_source ? stored(request_in<group_source_req>(value).gsr_source) : IpAddress()};
  }
  if (option.level == IPPROTO_IPV6) {
    const auto request = request_in<ipv6_mreq>(value);
    return {action, address(request.ipv6mr_multiaddr), interface_meant(host, request.ipv6mr_interface, {})};
  }
  if (has_source) {
    const auto request = request_in<ip_mreq_source>(value);
    return {action, address(request.imr_multiaddr), interface_meant(host, 0, address(request.imr_interface)),
            address(request.imr_sourceaddr)};
  }
  const auto request = request_in<ip_mreq>(value);
  const int number = value.size() >= sizeof(ip_mreqn) ? request_in<ip_mreqn>(value).imr_ifindex : 0;
  return {action, address(request.imr_multiaddr),
          interface_meant(host, number, address(request.imr_interface))};
}

}  // namespace

std::optional<Interface> interface_meant(const HostNetwork& host, std::int64_t number, IpAddress address) {
  if (number != 0) return interface_numbered(number);
  if (address.is_loopback()) return Interface::lo;
  return address.is_any() || host.is_own(address) ? std::optional(Interface::eth0) : std::nullopt;
}

bool Memberships::is_changed_by(OptionName option) { return action_of(option).has_value(); }

void Memberships::change(OptionName option, std::string_view value, const HostNetwork& host) {
  using enum MembershipChange::Action;
  const auto [action, group, interface, source] = decode_membership(option, value, host);
  if (!group.is_multicast()) throw CallError{EINVAL};
  if (!interface) throw CallError{ENODEV};
  const std::pair key{group, *interface};
  if (action == join) {
    if (!groups_.try_emplace(key, Filter{false}).second) throw CallError{EADDRINUSE};
    return;
  }
  if (action == leave) {
    if (groups_.erase(key) == 0) throw CallError{EADDRNOTAVAIL};
    return;
  }
  if (action != add_source && !groups_.contains(key)) throw CallError{EINVAL};
  Filter& filter = groups_[key];
  const bool includes = action == add_source || action == drop_source;
  if (!filter.sources.empty() && filter.includes != includes) throw CallError{EINVAL};
  const bool adds = action == add_source || action == block;
  if (adds ? !filter.sources.insert(source).second : filter.sources.erase(source) == 0)
    throw CallError{EADDRNOTAVAIL};
  filter.includes = includes;
  if (includes && filter.sources.empty()) groups_.erase(key);
}

bool Memberships::wants(IpAddress group, Interface interface, IpAddress source) const {
  const Filter& filter = groups_.at({group, interface});
  return filter.sources.contains(source) == filter.includes;
}

}  // namespace vgrid
