#include "interpose/netlink/xt_extensions.h"

#include <netinet/in.h>
// After <netinet/in.h>, whose definitions they would otherwise repeat.
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables_compat.h>
#include <linux/netfilter/xt_conntrack.h>
#include <linux/netfilter/xt_iprange.h>
#include <linux/netfilter/xt_multiport.h>
#include <linux/netfilter/xt_tcpudp.h>

#include "interpose/netlink/nf_expressions.h"

namespace vgrid::netlink {
namespace {

using Extension = std::function<NfStep(const NfPacket&)>;

template <class Info>
bool has_ports(const Info& info, const Flow& flow) {
  const auto is_in = [&](std::uint16_t port, const auto& range, int inversion) {
    return (port >= range[0] && port <= range[1]) != ((info.invflags & inversion) != 0);
  };
  return is_in(flow.source.port, info.spts, XT_TCP_INV_SRCPT) &&
         is_in(flow.destination.port, info.dpts, XT_TCP_INV_DSTPT);
}

Extension match_tcp(const Attributes& given) {
  const auto info = given.as<xt_tcp>(NFTA_MATCH_INFO);
  if (info.option != 0) throw NotModelled{"a filter rule on TCP's options"};
  return [info](const NfPacket& packet) {
    const std::uint8_t flags = padded_header<std::array<std::uint8_t, 14>>(packet.ip.payload).back();
    return go_on_if(has_ports(info, packet.ip.flow()) &&
                    ((flags & info.flg_mask) == info.flg_cmp) != ((info.invflags & XT_TCP_INV_FLAGS) != 0));
  };
}

Extension match_udp(const Attributes& given) {
  return [info = given.as<xt_udp>(NFTA_MATCH_INFO)](const NfPacket& packet) {
    return go_on_if(has_ports(info, packet.ip.flow()));
  };
}

// A port with its flag set begins a range, which the next one ends.
Extension match_multiport(const Attributes& given) {
  return [info = given.as<xt_multiport_v1>(NFTA_MATCH_INFO)](const NfPacket& packet) {
    const Flow flow = packet.ip.flow();
    bool is_listed = false;
    for (int i = 0; i < std::min<int>(info.count, XT_MULTI_PORTS); ++i) {
      const std::uint16_t first = info.ports[i];
      const std::uint16_t last = info.pflags[i] && i + 1 < XT_MULTI_PORTS ? info.ports[++i] : first;
      const auto has = [&](const Endpoint& end) { return end.port >= first && end.port <= last; };
      is_listed = is_listed || (info.flags != XT_MULTIPORT_DESTINATION && has(flow.source)) ||
                  (info.flags != XT_MULTIPORT_SOURCE && has(flow.destination));
    }
    return go_on_if(is_listed != (info.invert != 0));
  };
}

Extension match_address_range(const Attributes& given) {
  return [info = given.as<xt_iprange_mtinfo>(NFTA_MATCH_INFO)](const NfPacket& packet) {
    const auto fits = [&](IpAddress address, const nf_inet_addr& least, const nf_inet_addr& most, int flag,
                          int inversion) {
      const std::string bytes = address.bytes();
      const bool is_in =
          bytes >= bytes_of(least).substr(0, bytes.size()) && bytes <= bytes_of(most).substr(0, bytes.size());
      return (info.flags & flag) == 0 || is_in != ((info.flags & inversion) != 0);
    };
    return go_on_if(fits(packet.ip.source, info.src_min, info.src_max, IPRANGE_SRC, IPRANGE_SRC_INV) &&
                    fits(packet.ip.destination, info.dst_min, info.dst_max, IPRANGE_DST, IPRANGE_DST_INV));
  };
}

Extension match_state(const Attributes& given) {
  const auto info = given.as<xt_conntrack_mtinfo3>(NFTA_MATCH_INFO);
  if ((info.match_flags & ~XT_CONNTRACK_STATE_ALIAS) != XT_CONNTRACK_STATE)
    throw NotModelled{"a filter rule on more of a connection than its state"};
  return [info](const NfPacket& packet) {
    return go_on_if(((info.state_mask & static_cast<unsigned>(packet.state)) != 0) !=
                    ((info.invert_flags & XT_CONNTRACK_STATE) != 0));
  };
}

Extension match_icmp(const Attributes& given) {
  // The kernel's header for this does not compile as C++.
  struct Info {
    std::uint8_t type;
    std::uint8_t least_code;
    std::uint8_t most_code;
    std::uint8_t inverts;
  };
  return [info = given.as<Info>(NFTA_MATCH_INFO)](const NfPacket& packet) {
    const auto [type, code] = padded_header<std::array<std::uint8_t, 2>>(packet.ip.payload);
    const bool is_any = info.type == UINT8_MAX && packet.ip.is_v4();
    return go_on_if((is_any || (type == info.type && code >= info.least_code && code <= info.most_code)) !=
                    (info.inverts != 0));
  };
}

Extension match_comment(const Attributes&) {
  return [](const NfPacket&) { return go_on_if(true); };
}

Extension reject(const Attributes& given) {
  constexpr int kReset = -1;
  // ICMP's codes, by the numbers that `--reject-with` has in each version.
  static constexpr std::array<std::array<int, 9>, 2> kCodes{
      {{0, 1, 2, 3, 3, 9, 10, kReset, 13}, {0, 1, 2, 3, 4, 4, kReset, 5, 6}}};
  const auto with = given.as<std::uint32_t>(NFTA_TARGET_INFO);
  if (with >= kCodes[0].size()) throw CallError{EINVAL};
  return [with](const NfPacket& packet) -> NfStep {
    using Action = PacketFilter::Verdict::Action;
    const int code = kCodes[packet.ip.is_v4() ? 0 : 1][with];
    return {
        NF_DROP,
        "",
        {code == kReset ? Action::reset : Action::reject, IcmpReason::unreachable(code, packet.ip.is_v4())}};
  };
}

struct KnownExtension {
  std::uint32_t revision;
  Extension (*read)(const Attributes& given);
};

const std::map<std::string, KnownExtension>& known_extensions() {
  static const std::map<std::string, KnownExtension> known{
      {"tcp", {0, match_tcp}},   {"udp", {0, match_udp}},         {"multiport", {1, match_multiport}},
      {"icmp", {0, match_icmp}}, {"icmp6", {0, match_icmp}},      {"iprange", {1, match_address_range}},
      {"REJECT", {0, reject}},   {"comment", {0, match_comment}}, {"conntrack", {3, match_state}}};
  return known;
}

}  // namespace

std::optional<std::uint32_t> revision_of_extension(const std::string& name) {
  return known_extensions().contains(name) ? std::optional(known_extensions().at(name).revision)
                                           : std::nullopt;
}

// A target's attributes have the same numbers as a match's.
void read_extension(const Attributes& given, NfExpression& expression) {
  const std::string name = given.text(NFTA_MATCH_NAME);
  if (revision_of_extension(name) != given.big32(NFTA_MATCH_REV))
    throw NotModelled{"a filter rule with `" + name + "`"};
  expression.run = known_extensions().at(name).read(given);
  expression.needs_state = name == "conntrack";
}

}  // namespace vgrid::netlink
