#include "interpose/net/datagram_socket.h"

#include <netinet/icmp6.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include <bit>

#include "interpose/net/host_sockets.h"
#include "interpose/task/transfer.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {
namespace {

constexpr OptionName kIcmpFilter{SOL_RAW, 1};
constexpr OptionName kIcmp6Filter{IPPROTO_ICMPV6, ICMP6_FILTER};
constexpr OptionName kSendBuffer{SOL_SOCKET, SO_SNDBUF};
constexpr OptionName kUdpCork{IPPROTO_UDP, UDP_CORK};

std::string read_span(const Call& call, GuestSpan span, std::size_t largest, int error) {
  if (span.size > largest) throw CallError{error};
  std::string bytes(span.size, '\0');
  call.memory().read_bytes(span.start, bytes);
  return bytes;
}

}  // namespace

// Linux charges a datagram the memory that holds it: a power of two for the data and its headers, and more.
std::size_t DatagramSocket::charge_for(std::size_t size) {
  const std::size_t needed = size + 384;
  return 256 + (needed <= 576 ? 576 : needed <= 16384 ? std::bit_ceil(needed) : needed);
}

DatagramSocket::DatagramSocket(HostSockets& sockets, const Kind& kind)
    : Socket(sockets, kind), room_(worker().events, host_.facts().owner) {
  if (kind.type == SOCK_RAW) sockets_.raw_sockets.push_back(this);
}

DatagramSocket::~DatagramSocket() {
  std::erase(sockets_.raw_sockets, this);
  sockets_.members.erase(this);
}

void DatagramSocket::on_guest(unsigned events) {
  if ((events & EPOLLHUP) == 0) return;
  release_port();
  std::erase(sockets_.raw_sockets, this);
  sockets_.members.erase(this);
  datagrams_.clear();
  room_.cancel();
  retire();
}

void DatagramSocket::show(const GuestFile* guest_end) {
  const bool ends_a_read = faults_.empty() && (error_ != 0 || shut_for_reading_);
  show_waiting(datagrams_.size() + faults_.size() + (ends_a_read ? 1 : 0), guest_end);
  if (needs_corrected_events()) sockets_.to_correct.insert(this);
  host_.scheduler().activity();
}

// The filter of a UDP socket sees UDP's header too.
bool DatagramSocket::passes_filter(Datagram& datagram) const {
  const bool is_udp = kind_.type == SOCK_DGRAM && kind_.protocol == IPPROTO_UDP;
  const std::string seen =
      is_udp ? udp_packet({datagram.ends.remote, datagram.ends.local}, datagram.data).payload : datagram.data;
  const std::size_t kept = filter_.kept_of(seen);
  datagram.data.resize(kept - std::min(kept, seen.size() - datagram.data.size()));
  return kept > 0;
}

void DatagramSocket::take(Datagram datagram) {
  if (filter_ && !datagram.fault && !passes_filter(datagram)) return;
  const std::size_t charge = charge_for(datagram.data.size());
  if (charged_ > 0 && charged_ + charge > static_cast<std::size_t>(options_[{SOL_SOCKET, SO_RCVBUF}])) {
    if (!datagram.fault) ++dropped_;
    return;
  }
  charged_ += charge;
  datagram.arrived = host_.date();
  datagram.dropped = dropped_;
  host_.worker.recorder.delivered(host_.facts().id, host_.now(), datagram.ends, {datagram.data.size()});
  (datagram.fault ? faults_ : datagrams_).push_back(std::move(datagram));
  show();
}

bool DatagramSocket::wants_errors(const FourTuple& ends) const {
  return options_[!ends.remote.address.is_v4() ? OptionName{IPPROTO_IPV6, IPV6_RECVERR}
                                               : OptionName{IPPROTO_IP, IP_RECVERR}];
}

void DatagramSocket::take_fault(Datagram report, bool is_hard) {
  const int error = report.fault.value().error;
  if (error == EMSGSIZE && SendSettings::of(options_, report.ends.remote.address, {}).may_be_fragmented)
    return;
  if (wants_errors(report.ends)) {
    error_ = error;
    take(std::move(report));
  } else if (peer_ && is_hard) {
    error_ = error;
    show();
  }
}

bool DatagramSocket::takes_raw(const IpPacket& packet) const {
  const bool is_filtered = packet.is_icmp() && filtered_types_[padded_header<std::uint8_t>(packet.payload)];
  return kind_.protocol == packet.protocol && kind_.family == packet.source.family() && !is_filtered;
}

bool DatagramSocket::hears(const Datagram& datagram) const {
  const auto& [to, from] = datagram.ends;
  const bool is_from_peer =
      !peer_ || (peer_->address == from.address && (kind_.type == SOCK_RAW || peer_->port == from.port));
  if (!is_from_peer || !covers(to.address, datagram.interface)) return false;
  if (memberships_.has_joined(to.address, datagram.interface))
    return memberships_.wants(to.address, datagram.interface, from.address);
  return !to.address.is_multicast() ||
         options_[to.address.is_v4() ? OptionName{IPPROTO_IP, IP_MULTICAST_ALL}
                                     : OptionName{IPPROTO_IPV6, IPV6_MULTICAST_ALL}];
}

int DatagramSocket::take_error(GuestFile& file) {
  const int error = Socket::take_error(file);
  if (error) show(&file);
  return error;
}

unsigned DatagramSocket::corrected_events(unsigned events) const {
  if (!needs_corrected_events()) return events;
  const bool is_readable = !datagrams_.empty() || shut_for_reading_;
  return (is_readable ? events : events & ~(POLLIN | POLLRDNORM)) | POLLERR;
}

std::optional<long> DatagramSocket::receive(Call& call, GuestFile& file, const Transfer& transfer) {
  const bool of_errors = transfer.flags & MSG_ERRQUEUE;
  if (!of_errors && error_) return -take_error(file);
  std::deque<Datagram>& queue = of_errors ? faults_ : datagrams_;
  if (queue.empty()) return shut_for_reading_ && !of_errors ? 0 : -EAGAIN;
  const bool stays = (transfer.flags & MSG_PEEK) && !of_errors;
  const Datagram datagram = stays ? queue.front() : std::move(queue.front());
  if (!stays) {
    queue.pop_front();
    charged_ -= charge_for(datagram.data.size());
    if (of_errors)
      error_ = faults_.empty() || !faults_.front().fault->reporter ? 0 : faults_.front().fault->error;
    show(&file);
  }
  last_arrival_ = datagram.arrived;
  const std::size_t size = std::min(transfer.size, datagram.data.size());
  call.socket_bytes = size;
  call.memory().scatter(transfer.parts, 0, std::string_view(datagram.data).substr(0, size));
  transfer.report(call, encode_address(kind_.family, datagram.ends.remote),
                  control_messages_for(datagram, kind_.family, options_, network()),
                  (size < datagram.data.size() ? MSG_TRUNC : 0) | (of_errors ? MSG_ERRQUEUE : 0));
  return transfer.flags & MSG_TRUNC ? datagram.data.size() : size;
}

SocketAddress DatagramSocket::destination_of(std::string_view address) const {
  if (address.empty()) {
    if (!peer_) throw CallError{EDESTADDRREQ};
    return {kind_.family, *peer_};
  }
  SocketAddress to = SocketAddress::of_bytes(address);
  to.endpoint = destination(to);
  if (to.endpoint.port == 0 && kind_.protocol == IPPROTO_UDP && kind_.type != SOCK_RAW)
    throw CallError{EINVAL};
  return to;
}

std::optional<Interface> DatagramSocket::interface_for(IpAddress to, std::int64_t number) const {
  if (!network().is_group(to)) return std::nullopt;
  if (number == 0 && options_.interface()) return options_.interface();
  const IpAddress chosen = to.is_v4() ? options_.multicast_interface().second : IpAddress();
  const auto interface = interface_meant(
      network(), number, chosen.is_any() && local_.address.is_loopback() ? local_.address : chosen);
  if (!interface) throw CallError{ENODEV};
  return interface;
}

IpAddress DatagramSocket::source_for(IpAddress to, std::optional<Interface> interface) const {
  if (const IpAddress chosen = options_.multicast_interface().second;
      to.is_v4() && to.is_multicast() && local_.address.is_any() && !chosen.is_any())
    return chosen;
  return source_towards(interface != Interface::lo ? to : to.is_v4() ? kLoopback : kLoopback6);
}

bool DatagramSocket::writes_ip_header() const {
  return kind_.type == SOCK_RAW && (kind_.protocol == IPPROTO_RAW || options_[{IPPROTO_IP, IP_HDRINCL}]);
}

std::size_t DatagramSocket::unsent_charge() {
  for (; !departures_.empty() && departures_.front().first <= host_.now(); departures_.pop_front())
    unsent_charge_ -= departures_.front().second;
  return unsent_charge_;
}

// As on Linux, a send fails only once the buffer is full, but poll wants half of it free.
void DatagramSocket::show_room(const GuestFile& file) {
  if (room_.pending() || 2 * unsent_charge() < static_cast<std::size_t>(options_[kSendBuffer])) return;
  forbid_writing(file.fd(), true);
  await_room();
}

void DatagramSocket::await_room() {
  if (2 * unsent_charge() >= static_cast<std::size_t>(options_[kSendBuffer]))
    return room_.set(departures_.front().first, [this] { await_room(); });
  allow_writing();
  host_.scheduler().activity();
}

IpPacket DatagramSocket::packet_for(const Unsent& unsent, std::string data) const {
  const FourTuple& ends = unsent.ends;
  if (writes_ip_header()) {
    auto packet = parse_ip(data);
    if (!packet || packet->is_v4() != ends.remote.address.is_v4() || packet->is_fragment())
      throw CallError{EINVAL};
    if (packet->source.is_any()) packet->source = ends.local.address;
    return std::move(*packet);
  }
  const bool is_udp = kind_.protocol == IPPROTO_UDP && kind_.type == SOCK_DGRAM;
  IpPacket packet =
      is_udp ? udp_packet(ends, data)
             : IpPacket{{ends.local.address, ends.remote.address, static_cast<std::uint8_t>(kind_.protocol)},
                        std::move(data)};
  if (!is_udp && kind_.type == SOCK_DGRAM) {
    // A ping socket sends only echo requests, with its port as their identifier.
    if (!is_echo_request(packet) || packet.payload[1] != 0) throw CallError{EINVAL};
    packet.readdress({packet.protocol, ends.local, ends.remote});
  }
  packet.time_to_live = unsent.settings.time_to_live;
  packet.type_of_service = unsent.settings.type_of_service;
  packet.dont_fragment = !unsent.settings.may_be_fragmented && !network().is_group(packet.destination);
  return packet;
}

DatagramSocket::Unsent DatagramSocket::begin_datagram(std::string_view address,
                                                      std::string_view control_messages) {
  const auto [family, to, scope] = destination_of(address);
  const SendSettings settings = SendSettings::of(options_, to.address, control_messages);
  const auto interface = interface_for(to.address, scope != 0 ? scope : settings.interface);
  check_route(to.address, interface);
  const IpAddress source = settings.source.is_any() ? source_for(to.address, interface) : settings.source;
  if (!settings.source.is_any()) {
    if (!network().is_own(source)) throw CallError{source.is_v4() ? ENETUNREACH : EINVAL};
    if (source.is_loopback() && !network().is_own(to.address) && interface != Interface::lo)
      throw CallError{EINVAL};
  }
  if (kind_.type != SOCK_RAW) ensure_port();
  return {{{source, local_.port}, to}, settings, interface.value_or(Interface::eth0)};
}

void DatagramSocket::check_size(const Unsent& unsent, std::size_t size) {
  constexpr std::size_t kMostSegments = 128;
  const IpAddress to = unsent.ends.remote.address;
  const std::size_t headers =
      (writes_ip_header() ? 0 : ip_header_size(to.is_v4())) +
      (kind_.protocol == IPPROTO_UDP && kind_.type == SOCK_DGRAM ? sizeof(udphdr) : 0);
  Transport& transport = sockets_.transport();
  const bool is_path_known = unsent.settings.heeds_path_mtu || network().is_own(to);
  const auto mtu = static_cast<std::uint32_t>(
      (is_path_known ? transport.path_mtu(to) : transport.interface_mtu(Interface::eth0)).count);
  const std::size_t segment = unsent.settings.segment_size;
  // IPv6's length leaves out its header.
  const std::size_t largest = IP_MAXPACKET + (to.is_v4() ? 0 : ip_header_size(false));
  if (size + headers <=
      ((unsent.settings.may_fragment && !writes_ip_header()) || segment > 0 ? largest : mtu)) {
    if (segment == 0) return;
    if (std::min(segment, size) + headers > mtu) throw CallError{EMSGSIZE};
    if (size > segment * kMostSegments) throw CallError{EINVAL};
    return;
  }
  if (wants_errors(unsent.ends) && (size <= IP_MAXPACKET || !to.is_v4()))
    take({.ends = unsent.ends, .time_to_live = 0, .fault = IcmpFault{{.mtu = mtu}, EMSGSIZE}});
  throw CallError{EMSGSIZE};
}

void DatagramSocket::transmit(const Unsent& unsent) {
  const auto& [ends, settings, interface, data] = unsent;
  const IpAddress to = ends.remote.address;
  const bool loops_back =
      !to.is_multicast() || options_[to.is_v4() ? OptionName{IPPROTO_IP, IP_MULTICAST_LOOP}
                                                : OptionName{IPPROTO_IPV6, IPV6_MULTICAST_LOOP}];
  const std::size_t step =
      settings.segment_size > 0 ? settings.segment_size : std::max<std::size_t>(data.size(), 1);
  for (std::size_t start = 0; start == 0 || start < data.size(); start += step) {
    const IpPacket packet = packet_for(unsent, data.substr(start, step));
    const auto departure = sockets_.send(packet, {interface, loops_back, settings.heeds_path_mtu});
    if (!departure) throw CallError{EPERM};
    if (*departure > host_.now())
      unsent_charge_ += departures_.emplace_back(*departure, charge_for(packet.payload.size())).second;
  }
}

std::optional<long> DatagramSocket::send(Call& call, GuestFile& file, const Transfer& transfer) {
  if (transfer.flags & MSG_OOB) return -EOPNOTSUPP;
  if (!error_ && unsent_charge() >= static_cast<std::size_t>(options_[kSendBuffer])) {
    show_room(file);
    return -EAGAIN;
  }
  // Linux's optmem_max.
  constexpr std::size_t kMostControlBytes = 131072;
  const bool begins = !corked_;
  const std::string address = begins && transfer.address.start
                                  ? read_span(call, transfer.address, sizeof(sockaddr_storage), EINVAL)
                                  : "";
  // After any failure, Linux drops what was held back.
  Unsent unsent = begins
                      ? begin_datagram(address, read_span(call, transfer.control, kMostControlBytes, ENOBUFS))
                      : *std::exchange(corked_, std::nullopt);
  const std::size_t held = unsent.data.size();
  check_size(unsent, held + transfer.size);
  if (error_) return -take_error(file);
  if (shut_for_writing_) return -EPIPE;
  unsent.data.resize(held + transfer.size);
  call.memory().gather(transfer.parts, 0, std::span(unsent.data).subspan(held));
  if (kind_.protocol == IPPROTO_UDP && ((transfer.flags & MSG_MORE) || options_[kUdpCork])) {
    corked_ = std::move(unsent);
  } else {
    transmit(unsent);
    show_room(file);
    if (begins && transfer.control.size == 0) note_destination(address, unsent);
  }
  return transfer.size;
}

Outcome DatagramSocket::connect(Call&, GuestFile&, const SocketAddress& address) {
  destinations_.clear();
  local_.address = asked_.address;
  if (address.family == AF_UNSPEC) {
    peer_.reset();
    if (asked_.port == 0) release_port();
    local_ = asked_;
    return Outcome::answer(0);
  }
  const Endpoint to = destination(address);
  const auto interface = interface_for(
      to.address, address.scope != 0 ? address.scope : SendSettings::of(options_, to.address, {}).interface);
  check_route(to.address, interface);
  local_.address = source_for(to.address, interface);
  peer_ = to;
  if (kind_.type != SOCK_RAW) ensure_port();
  return Outcome::answer(0);
}

// Linux shuts an unconnected socket down too, and programs use that to wake a thread that reads it.
Outcome DatagramSocket::shut_down(int how) {
  shut_for_reading_ = shut_for_reading_ || how != SHUT_WR;
  shut_for_writing_ = shut_for_writing_ || how != SHUT_RD;
  show();
  return peer_ ? Outcome::answer(0) : Outcome::fail(ENOTCONN);
}

void DatagramSocket::set_option(OptionName option, std::string_view value) {
  destinations_.clear();
  if (kind_.type == SOCK_RAW && option == (kind_.family == AF_INET ? kIcmpFilter : kIcmp6Filter)) {
    for (std::size_t type = 0; type < std::min(8 * value.size(), filtered_types_.size()); ++type)
      filtered_types_[type] = value[type / 8] >> type % 8 & 1;
  } else if (SocketFilter::is_changed_by(option)) {
    if (!filter_.change(option, value)) refuse("a socket filter that reads more than a packet", ENOPROTOOPT);
    if (option.name == SO_LOCK_FILTER) Socket::set_option(option, value);
  } else if (Memberships::is_changed_by(option) && (option.level == IPPROTO_IP || kind_.family == AF_INET6)) {
    memberships_.change(option, value, network());
    sockets_.members.insert(this);
  } else {
    Socket::set_option(option, value);
  }
  if (option == kUdpCork && corked_ && !options_[kUdpCork]) transmit(*std::exchange(corked_, std::nullopt));
}

std::string DatagramSocket::get_option(OptionName option, GuestFile& file) {
  if (kind_.type != SOCK_RAW || option != (kind_.family == AF_INET ? kIcmpFilter : kIcmp6Filter))
    return Socket::get_option(option, file);
  return std::string(bytes_of(filtered_types_).substr(0, option == kIcmpFilter ? 4 : sizeof(icmp6_filter)));
}

int DatagramSocket::queued(unsigned long request, const GuestFile&) const {
  return request == FIONREAD && !datagrams_.empty() ? static_cast<int>(datagrams_.front().data.size()) : 0;
}

std::string DatagramSocket::describe() const {
  if (kind_.protocol == icmp_protocol(kind_.family == AF_INET)) return "an ICMP socket";
  if (kind_.type == SOCK_RAW) return "a raw socket";
  return peer_ ? "UDP to " + endpoint_text(*peer_) : "UDP " + endpoint_text(local_);
}

}  // namespace vgrid
