#include "interpose/netlink/rtnetlink.h"

#include <fmt/format.h>
#include <linux/rtnetlink.h>

#include "interpose/net/interface_facts.h"
#include "interpose/netlink/route_messages.h"

namespace vgrid::netlink {
namespace {

Interface link_meant(const Request& request) {
  const int number = request.fixed<ifinfomsg>().ifi_index;
  const Attributes attributes = request.attributes_after<ifinfomsg>();
  const auto interface = number == 0 && attributes.has(IFLA_IFNAME)
                             ? interface_named(attributes.text(IFLA_IFNAME))
                             : interface_numbered(number);
  if (!interface) throw CallError{ENODEV};
  return *interface;
}

/// A missing attribute stands for any address.
Subnet subnet_in(const Attributes& attributes, int type, int family, int prefix) {
  if (family != AF_INET && family != AF_INET6) throw CallError{EAFNOSUPPORT};
  const std::string any = (family == AF_INET ? kAny4 : IpAddress()).bytes();
  const std::string_view bytes = attributes.find(type).value_or(any);
  if (bytes.size() != any.size() || prefix > 8 * std::ssize(any)) throw CallError{EINVAL};
  const IpAddress address = IpAddress::of_bytes(bytes);
  if (address.family() != family) throw CallError{EINVAL};
  return {address, prefix};
}

void change_address(const Request& request, HostNetwork& network) {
  const auto fixed = request.fixed<ifaddrmsg>();
  const Attributes attributes = request.attributes_after<ifaddrmsg>();
  const auto interface = interface_numbered(fixed.ifa_index);
  if (!interface) throw CallError{ENODEV};
  const Subnet subnet = subnet_in(attributes, attributes.has(IFA_LOCAL) ? IFA_LOCAL : IFA_ADDRESS,
                                  fixed.ifa_family, fixed.ifa_prefixlen);
  const auto known = std::ranges::find_if(network.addresses, [&](const InterfaceAddress& own) {
    return own.interface == interface && own.subnet.address == subnet.address;
  });
  if (subnet.address.is_loopback()) throw NotModelled{"a change to the loopback addresses"};
  if (request.header.nlmsg_type == RTM_DELADDR) {
    if (known == network.addresses.end()) throw CallError{EADDRNOTAVAIL};
    return network.remove(InterfaceAddress(*known));
  }
  if (subnet.address.is_any() || subnet.address.is_multicast()) throw CallError{EINVAL};
  if (attributes.find(IFA_ADDRESS).value_or(subnet.address.bytes()) != subnet.address.bytes())
    throw NotModelled{"an address with a peer"};
  if (attributes.has(IFA_CACHEINFO) && attributes.as<ifa_cacheinfo>(IFA_CACHEINFO).ifa_valid != UINT32_MAX)
    throw NotModelled{"an address with a lifetime"};
  if (known != network.addresses.end()) {
    if (request.has(NLM_F_EXCL) || !request.has(NLM_F_REPLACE)) throw CallError{EEXIST};
    return;
  }
  const std::vector<Route> routes = network.routes;
  network.add({*interface, subnet, attributes.has(IFA_LABEL) ? attributes.text(IFA_LABEL) : ""});
  if (attributes.has(IFA_FLAGS) && (attributes.as<std::uint32_t>(IFA_FLAGS) & IFA_F_NOPREFIXROUTE))
    network.routes = routes;
}

void check_route_is_modelled(const rtmsg& fixed, const Attributes& attributes) {
  const bool is_in_main = attributes.has(RTA_TABLE)
                              ? attributes.as<int>(RTA_TABLE) == RT_TABLE_MAIN
                              : fixed.rtm_table == RT_TABLE_MAIN || fixed.rtm_table == RT_TABLE_UNSPEC;
  if (!is_in_main || fixed.rtm_src_len != 0 || fixed.rtm_tos != 0) throw NotModelled{"policy routing"};
  for (const auto& [type, value] : attributes.all()) {
    if (type == RTA_GATEWAY || type == RTA_VIA || type == RTA_MULTIPATH)
      throw NotModelled{"a route with a gateway"};
    if (type != RTA_DST && type != RTA_OIF && type != RTA_PRIORITY && type != RTA_TABLE &&
        type != RTA_PREFSRC)
      throw NotModelled{"a route with settings of its own"};
  }
}

Route route_to_add(Route route, int type, const Attributes& attributes, const HostNetwork& network) {
  route.type = static_cast<Route::Type>(type);
  if (type != RTN_UNICAST && type != RTN_BLACKHOLE && type != RTN_UNREACHABLE && type != RTN_PROHIBIT)
    throw NotModelled{fmt::format("a route of type {}", type)};
  if (type != RTN_UNICAST) return route;
  const auto interface = interface_numbered(attributes.has(RTA_OIF) ? attributes.as<int>(RTA_OIF) : 0);
  if (!interface) throw CallError{ENODEV};
  if (interface == Interface::lo) throw NotModelled{"a route by lo"};
  if (!network.is_up) throw CallError{ENETDOWN};
  if (attributes.has(RTA_PREFSRC))
    route.source = subnet_in(attributes, RTA_PREFSRC, route.to.address.family(), 0).address;
  if (route.source && !network.is_own(*route.source)) throw CallError{EINVAL};
  return route;
}

void change_route(const Request& request, HostNetwork& network) {
  constexpr std::uint32_t kUsersMetricInIpv6 = 1024;
  const auto fixed = request.fixed<rtmsg>();
  const Attributes attributes = request.attributes_after<rtmsg>();
  check_route_is_modelled(fixed, attributes);
  Route route{.to = subnet_in(attributes, RTA_DST, fixed.rtm_family, fixed.rtm_dst_len),
              .metric = attributes.has(RTA_PRIORITY) ? attributes.as<std::uint32_t>(RTA_PRIORITY) : 0};
  if (route.to.first() != route.to.address && fixed.rtm_family == AF_INET) throw CallError{EINVAL};
  route.to.address = route.to.first();
  const bool deletes = request.header.nlmsg_type == RTM_DELROUTE;
  if (!deletes && route.metric == 0 && fixed.rtm_family == AF_INET6) route.metric = kUsersMetricInIpv6;
  const auto known = std::ranges::find_if(network.routes, [&](const Route& other) {
    if (!deletes) return other.to == route.to && other.metric == route.metric;
    return other.to == route.to && (route.metric == 0 || other.metric == route.metric) &&
           (fixed.rtm_type == RTN_UNSPEC || fixed.rtm_type == static_cast<int>(other.type));
  });
  if (deletes) {
    if (known == network.routes.end()) throw CallError{ESRCH};
    network.routes.erase(known);
  } else if (known == network.routes.end()) {
    if (!request.has(NLM_F_CREATE)) throw CallError{ENOENT};
    network.routes.push_back(route_to_add(route, fixed.rtm_type, attributes, network));
  } else {
    if (request.has(NLM_F_EXCL) || !request.has(NLM_F_REPLACE)) throw CallError{EEXIST};
    *known = route_to_add(route, fixed.rtm_type, attributes, network);
  }
}

/// Of what `with` has and `without` has not.
void add_notices(Rtnetlink::Effect& effect, const HostNetwork& with, const HostNetwork& without,
                 bool is_new) {
  for (const InterfaceAddress& own : with.addresses) {
    if (std::ranges::count(without.addresses, own) > 0) continue;
    effect.notices.emplace_back(own.subnet.address.is_v4() ? RTNLGRP_IPV4_IFADDR : RTNLGRP_IPV6_IFADDR,
                                Reply{is_new ? RTM_NEWADDR : RTM_DELADDR, address_message(own, with)});
  }
  for (const Route& route : with.routes) {
    if (std::ranges::count(without.routes, route) > 0) continue;
    effect.notices.emplace_back(route.to.address.is_v4() ? RTNLGRP_IPV4_ROUTE : RTNLGRP_IPV6_ROUTE,
                                Reply{is_new ? RTM_NEWROUTE : RTM_DELROUTE, route_message(route)});
  }
}

}  // namespace

// The types come in fours: new, delete, get and set.
bool Rtnetlink::is_question(const Request& request) {
  return request.header.nlmsg_type % 4 == RTM_GETLINK % 4;
}

Reply Rtnetlink::describe_link(Interface interface) const {
  return {RTM_NEWLINK, link_message(sockets_, interface, qdiscs_.kind(interface))};
}

// A host has none of the other things that can be listed, such as neighbours, classes and filters.
Replies Rtnetlink::describe(const Request& request) const {
  const int type = request.header.nlmsg_type;
  const int asked = request.fixed<rtgenmsg>().rtgen_family;
  if (!request.is_dump()) {
    if (type == RTM_GETLINK) return {describe_link(link_meant(request))};
    if (type != RTM_GETROUTE) throw CallError{EOPNOTSUPP};
    return {{RTM_NEWROUTE,
             found_route_message(network(),
                                 subnet_in(request.attributes_after<rtmsg>(), RTA_DST, asked, 0).address)}};
  }
  Replies replies;
  for (const Interface interface : kInterfaces) {
    if (type == RTM_GETLINK && asked != AF_BRIDGE) replies.push_back(describe_link(interface));
    if (type == RTM_GETQDISC)
      replies.push_back(
          {RTM_NEWQDISC, qdiscs_.message(interface, sockets_.transport().counters().interfaces[interface])});
  }
  for (const int family : {AF_INET, AF_INET6}) {
    if (asked == (family == AF_INET ? AF_INET6 : AF_INET)) continue;
    for (const InterfaceAddress& own : network().addresses) {
      if (type == RTM_GETADDR && own.subnet.address.family() == family)
        replies.push_back({RTM_NEWADDR, address_message(own, network())});
    }
    for (const Route& route : network().routes) {
      if (type == RTM_GETROUTE && route.to.address.family() == family)
        replies.push_back({RTM_NEWROUTE, route_message(route)});
    }
  }
  return replies;
}

void Rtnetlink::change_link(const Request& request, HostNetwork& changed) const {
  if (request.header.nlmsg_type == RTM_DELLINK || request.has(NLM_F_CREATE))
    throw NotModelled{"adding or deleting an interface"};
  const Interface interface = link_meant(request);
  const auto fixed = request.fixed<ifinfomsg>();
  const Attributes attributes = request.attributes_after<ifinfomsg>();
  for (const auto& [type, value] : attributes.all()) {
    const bool is_same = (type == IFLA_IFNAME && value.substr(0, value.find('\0')) == name_of(interface)) ||
                         (type == IFLA_MTU && padded_header<std::uint32_t>(value) ==
                                                  sockets_.transport().interface_mtu(interface).count);
    if (!is_same) throw NotModelled{"changing an interface, other than taking it down or up,"};
  }
  const unsigned mask = fixed.ifi_change == 0 && fixed.ifi_flags != 0 ? unsigned{IFF_UP} : fixed.ifi_change;
  const unsigned different = (flags_of(interface, changed) ^ fixed.ifi_flags) & mask;
  if (different == 0) return;
  if (different != IFF_UP || interface != Interface::eth0)
    throw NotModelled{"changing other flags than eth0's `up`"};
  changed.set_up(!changed.is_up);
}

Rtnetlink::Effect Rtnetlink::change(const Request& request) {
  const HostNetwork before = network();
  HostNetwork changed = before;
  const int type = request.header.nlmsg_type;
  if (type == RTM_NEWLINK || type == RTM_SETLINK || type == RTM_DELLINK) {
    change_link(request, changed);
  } else if (type == RTM_NEWADDR || type == RTM_DELADDR) {
    change_address(request, changed);
  } else if (type == RTM_NEWROUTE || type == RTM_DELROUTE) {
    change_route(request, changed);
  } else if (type == RTM_NEWQDISC || type == RTM_DELQDISC) {
    qdiscs_.change(request, changed);
  } else {
    throw NotModelled{
        "changing other things than an interface's state, addresses, routes and root queueing discipline"};
  }
  ++sockets_.network_changes;
  Effect effect{sockets_.transport().configure(changed)};
  if (before.is_up != changed.is_up)
    effect.notices.emplace_back(RTNLGRP_LINK, describe_link(Interface::eth0));
  add_notices(effect, before, changed, false);
  add_notices(effect, changed, before, true);
  return effect;
}

}  // namespace vgrid::netlink
