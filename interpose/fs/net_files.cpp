#include "interpose/fs/net_files.h"

#include <fmt/format.h>
#include <net/route.h>

#include "core/text.h"
#include "interpose/fs/proc_files.h"
#include "interpose/net/host_sockets.h"
#include "interpose/net/interface_facts.h"
#include "interpose/net/socket_table.h"

namespace vgrid {
namespace {

constexpr std::string_view kInterfacesFolder = "/sys/devices/virtual/net/";

/// Linux prints an address's words as numbers, in the machine's byte order.
std::string in_words(IpAddress address, int family) {
  const std::string bytes = family == AF_INET ? address.bytes() : address.mapped_bytes();
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 4)
    text += fmt::format("{:08X}", header_at<std::uint32_t>(bytes, at));
  return text;
}

std::string in_digits(IpAddress address) { return fmt::format("{:016x}{:016x}", address.high, address.low); }

std::string socket_lines(HostSockets& sockets, int protocol, int family, const GuestFile& file) {
  // The namespace has no sockets of the kernel's, so this is just the heading.
  std::string text = kernel_text(file);
  for (std::size_t number = 0; const SocketRow& row : list_sockets(sockets, protocol, family)) {
    const auto& [local, remote] = row.ends;
    text += fmt::format(
        "{:4}: {}:{:04X} {}:{:04X} {:02X} {:08X}:{:08X} 00:00000000 00000000 {:5} {:8} {} 1 {:016} {}\n",
        number++, in_words(local.address, family), local.port, in_words(remote.address, family), remote.port,
        static_cast<int>(row.state), row.state == TcpState::listening ? 0 : row.send_queue, row.receive_queue,
        row.user, 0, row.inode, 0, protocol == IPPROTO_TCP ? "100 0 0 10 0" : "0");
  }
  return text;
}

std::string device_lines(HostSockets& sockets, const GuestFile& file) {
  const std::string real = kernel_text(file);
  std::string text = real.substr(0, real.find('\n', real.find('\n') + 1) + 1);
  const NetCounters counters = sockets.transport().counters();
  for (const Interface interface : kInterfaces) {
    const InterfaceCounters& own = counters.interfaces[interface];
    text += fmt::format(
        "{:>6}: {:7} {:7}    0    0    0     0          0         0 {:8} {:7}    0    0    0     0       0   "
        "       0\n",
        name_of(interface), own.received.bytes, own.received.packets, own.sent.bytes, own.sent.packets);
  }
  return text;
}

std::string route_lines(const HostNetwork& network, int family, const GuestFile& file) {
  std::string text = family == AF_INET ? kernel_text(file) : "";
  for (const Route& route : network.routes) {
    if (route.to.address.family() != family) continue;
    const bool leads_out = route.type == Route::Type::unicast;
    const int flags =
        RTF_UP | (leads_out ? 0 : RTF_REJECT) | (route.to.prefix == 32 && family == AF_INET ? RTF_HOST : 0);
    if (family == AF_INET) {
      text += fmt::format("{}\t{}\t00000000\t{:04X}\t0\t0\t{}\t{}\t0\t0\t0\n", leads_out ? "eth0" : "*",
                          in_words(route.to.address, family), flags, route.metric,
                          in_words(Subnet{kBroadcast, route.to.prefix}.first(), family));
    } else {
      text += fmt::format("{0} {1:02x} {2} 00 {2} {3:08x} 00000001 00000000 {4:08x} {5:>8}\n",
                          in_digits(route.to.address), route.to.prefix, in_digits({}), route.metric, flags,
                          leads_out ? "eth0" : "lo");
    }
  }
  return text;
}

std::string ipv6_address_lines(const HostNetwork& network) {
  std::string text;
  for (const auto& [interface, subnet, label] : network.addresses) {
    const int scope = subnet.address.is_loopback() ? 0x10 : subnet.address.needs_scope() ? 0x20 : 0;
    if (!subnet.address.is_v4()) {
      text += fmt::format("{} {:02x} {:02x} {:02x} 80 {:>8}\n", in_digits(subnet.address),
                          static_cast<int>(interface), subnet.prefix, scope, name_of(interface));
    }
  }
  return text;
}

std::size_t count_tcp(HostSockets& sockets, int family, const std::function<bool(TcpState)>& counts) {
  return std::ranges::count_if(list_sockets(sockets, IPPROTO_TCP, family), counts, &SocketRow::state);
}

// Each protocol has a line of names, and then one of numbers.
std::string snmp_lines(HostSockets& sockets, const GuestFile& file) {
  const NetCounters all = sockets.transport().counters();
  const auto is_open = [](TcpState state) {
    return state == TcpState::established || state == TcpState::close_wait;
  };
  const std::map<std::string, std::uint64_t> known{
      {"Ip:InReceives", all.interfaces.lo.received.packets + all.interfaces.eth0.received.packets},
      {"Ip:InDelivers", all.tcp.packets_in + all.udp.packets_in + all.icmp.packets_in},
      {"Ip:OutRequests", all.tcp.packets_out + all.udp.packets_out + all.icmp.packets_out},
      {"Icmp:InMsgs", all.icmp.packets_in},
      {"Icmp:OutMsgs", all.icmp.packets_out},
      {"Tcp:ActiveOpens", all.active_opens},
      {"Tcp:PassiveOpens", all.passive_opens},
      {"Tcp:CurrEstab", count_tcp(sockets, AF_INET, is_open) + count_tcp(sockets, AF_INET6, is_open)},
      {"Tcp:InSegs", all.tcp.packets_in},
      {"Tcp:OutSegs", all.tcp.packets_out - std::min(all.retransmissions, all.tcp.packets_out)},
      {"Tcp:RetransSegs", all.retransmissions},
      {"Tcp:OutRsts", all.resets_out},
      {"Udp:InDatagrams", all.udp.packets_in - all.udp_without_port},
      {"Udp:NoPorts", all.udp_without_port},
      {"Udp:OutDatagrams", all.udp.packets_out}};
  const std::string real = kernel_text(file);
  const std::vector<std::string_view> lines = split(trimmed(real), '\n');
  std::string text;
  for (std::size_t line = 0; line + 1 < lines.size(); line += 2) {
    const std::vector<std::string_view> names = split(lines[line], ' ');
    const std::vector<std::string_view> numbers = split(lines[line + 1], ' ');
    text += fmt::format("{}\n{}", lines[line], names[0]);
    for (std::size_t i = 1; i < std::min(names.size(), numbers.size()); ++i) {
      const auto found = known.find(fmt::format("{}{}", names[0], names[i]));
      text += found == known.end() ? fmt::format(" {}", numbers[i]) : fmt::format(" {}", found->second);
    }
    text += "\n";
  }
  return text;
}

std::string socket_counts(HostSockets& sockets, int family) {
  const auto waits = [](TcpState state) { return state == TcpState::time_wait; };
  const std::size_t tcp = count_tcp(sockets, family, std::not_fn(waits));
  const std::size_t udp = list_sockets(sockets, IPPROTO_UDP, family).size();
  const std::size_t raw = list_sockets(sockets, IPPROTO_RAW, family).size();
  if (family == AF_INET6)
    return fmt::format(
        "TCP6: inuse {}\nUDP6: inuse {}\nUDPLITE6: inuse 0\nRAW6: inuse {}\nFRAG6: inuse 0 memory 0\n", tcp,
        udp, raw);
  const std::size_t all_tcp = tcp + count_tcp(sockets, AF_INET6, std::not_fn(waits));
  return fmt::format(
      "sockets: used {}\nTCP: inuse {} orphan 0 tw {} alloc {} mem 0\nUDP: inuse {} mem 0\nUDPLITE: inuse "
      "0\nRAW: inuse {}\n"
      "FRAG: inuse 0 memory 0\n",
      all_tcp + udp + raw, tcp, count_tcp(sockets, AF_INET, waits) + count_tcp(sockets, AF_INET6, waits),
      all_tcp, udp, raw);
}

}  // namespace

std::optional<std::string> proc_net_text(HostSockets& sockets, std::string_view name, const GuestFile& file) {
  static const std::map<std::string_view, int> tables{{"net/tcp", IPPROTO_TCP},
                                                      {"net/udp", IPPROTO_UDP},
                                                      {"net/raw", IPPROTO_RAW},
                                                      {"net/icmp", IPPROTO_ICMP}};
  const HostNetwork& network = sockets.transport().settings();
  if (name == "net/dev") return device_lines(sockets, file);
  if (name == "net/route") return route_lines(network, AF_INET, file);
  if (name == "net/ipv6_route") return route_lines(network, AF_INET6, file);
  if (name == "net/if_inet6") return ipv6_address_lines(network);
  if (name == "net/snmp") return snmp_lines(sockets, file);
  const int family = name.ends_with('6') ? AF_INET6 : AF_INET;
  if (family == AF_INET6) name.remove_suffix(1);
  if (name == "net/sockstat") return socket_counts(sockets, family);
  return tables.contains(name) ? std::optional(socket_lines(sockets, tables.at(name), family, file))
                               : std::nullopt;
}

// Every file of sysfs says that it has the size of a page.
bool is_interface_file(const GuestFile& file) {
  const struct stat& status = file.status();
  return S_ISREG(status.st_mode) && status.st_size == 4096 && status.st_blocks == 0 &&
         file.link().starts_with(kInterfacesFolder);
}

std::optional<std::string> interface_file_text(HostSockets& sockets, const GuestFile& file) {
  const std::string path = file.link().substr(kInterfacesFolder.size());
  const auto interface = interface_named(path.substr(0, path.find('/')));
  if (!interface) return std::nullopt;
  const InterfaceCounters counters = sockets.transport().counters().interfaces[*interface];
  const HostNetwork& network = sockets.transport().settings();
  const bool runs = is_running(*interface, network);
  std::map<std::string, std::string> texts{
      {"statistics/rx_bytes", std::to_string(counters.received.bytes)},
      {"statistics/rx_packets", std::to_string(counters.received.packets)},
      {"statistics/tx_bytes", std::to_string(counters.sent.bytes)},
      {"statistics/tx_packets", std::to_string(counters.sent.packets)},
      {"carrier", runs ? "1" : "0"},
      {"flags", fmt::format("{:#x}", flags_of(*interface, network) & 0xffff & ~IFF_RUNNING)}};
  if (interface == Interface::eth0)
    texts.insert({{"operstate", runs ? "up" : "down"},
                  {"speed", std::to_string(megabits_of_link(sockets.host().facts()))}});
  const auto found = texts.find(path.substr(path.find('/') + 1));
  return found == texts.end() ? std::nullopt : std::optional(found->second + "\n");
}

}  // namespace vgrid
