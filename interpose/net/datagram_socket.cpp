#include "interpose/net/datagram_socket.h"

#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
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
constexpr OptionName kSendBuffer{SOL_SOCKET, SO_SNDBUF};
constexpr OptionName kUdpCork{IPPROTO_UDP, UDP_CORK};

// Linux charges a datagram the memory that holds it: a power of two for the data and its headers, and more.
std::size_t charge_for(const std::string& data) {
  const std::size_t needed = data.size() + 384;
  return 256 + (needed <= 576 ? 576 : needed <= 16384 ? std::bit_ceil(needed) : needed);
}

}  // namespace

DatagramSocket::DatagramSocket(HostSockets& sockets, const Kind& kind)
    : Socket(sockets, kind), room_(worker().events, host_.facts().owner) {
  if (kind.type == SOCK_RAW) sockets_.raw_sockets.push_back(this);
}

DatagramSocket::~DatagramSocket() { std::erase(sockets_.raw_sockets, this); }

void DatagramSocket::on_guest(unsigned events) {
  if ((events & EPOLLHUP) == 0) return;
  release_port();
  std::erase(sockets_.raw_sockets, this);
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

void DatagramSocket::take(Datagram datagram) {
  const std::size_t charge = charge_for(datagram.data);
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
  return options_[ends.remote.address == kLoopback6 ? OptionName{IPPROTO_IPV6, IPV6_RECVERR}
                                                    : OptionName{IPPROTO_IP, IP_RECVERR}];
}

void DatagramSocket::take_fault(const IcmpFault& fault) {
  if (wants_errors(fault.ends)) {
    error_ = fault.error;
    take({fault.ends, fault.data, fault.time_to_live, 0, fault});
  } else if (peer_ && fault.error == ECONNREFUSED) {
    error_ = fault.error;
    show();
  }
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
    charged_ -= charge_for(datagram.data);
    if (of_errors) error_ = faults_.empty() || faults_.front().fault->mtu ? 0 : faults_.front().fault->error;
    show(&file);
  }
  last_arrival_ = datagram.arrived;
  const std::size_t size = std::min(transfer.size, datagram.data.size());
  call.memory().scatter(transfer.parts, 0, std::string_view(datagram.data).substr(0, size));
  transfer.report(call, encode_address(kind_.family, datagram.ends.remote),
                  control_messages_for(datagram, kind_.family, options_),
                  (size < datagram.data.size() ? MSG_TRUNC : 0) | (of_errors ? MSG_ERRQUEUE : 0));
  return transfer.flags & MSG_TRUNC ? datagram.data.size() : size;
}

Endpoint DatagramSocket::destination_of(const Call& call, const Transfer& transfer) const {
  if (!transfer.address.start || transfer.address.size == 0) {
    if (!peer_) throw CallError{EDESTADDRREQ};
    return *peer_;
  }
  const Endpoint to = destination(SocketAddress::read(call.memory(), transfer.address));
  if (to.port == 0 && kind_.protocol == IPPROTO_UDP) throw CallError{EINVAL};
  return to;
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

IpPacket DatagramSocket::packet_for(const FourTuple& ends, std::string data) const {
  if (kind_.protocol == IPPROTO_UDP) return udp_packet(ends, data);
  if (kind_.type == SOCK_DGRAM) {
    // A ping socket sends only echo requests, with its port as their id.
    if (data.size() < sizeof(icmphdr) || data[0] != ICMP_ECHO || data[1] != 0) throw CallError{EINVAL};
    data.replace(offsetof(icmphdr, un.echo.id), 2, bytes_of(htons(ends.local.port)));
    set_icmp_checksum(data);
  }
  return {.source = ends.local.address,
          .destination = ends.remote.address,
          .protocol = IPPROTO_ICMP,
          .payload = std::move(data)};
}

DatagramSocket::Unsent DatagramSocket::begin_datagram(const Call& call, const Transfer& transfer) {
  // Linux's optmem_max.
  constexpr std::size_t kMostControlBytes = 131072;
  const Endpoint to = destination_of(call, transfer);
  if (transfer.control.size > kMostControlBytes) throw CallError{ENOBUFS};
  std::string messages(transfer.control.size, '\0');
  call.memory().read_bytes(transfer.control.start, messages);
  const SendSettings settings = SendSettings::of(options_, to.address == kLoopback6, messages);
  const Ipv4 source = settings.source.is_any() ? source_towards(to.address) : settings.source;
  if (!settings.source.is_any() && source != host_.facts().address) {
    if (!source.is_loopback()) throw CallError{ENETUNREACH};
    if (!to.address.is_loopback() && to.address != host_.facts().address) throw CallError{EINVAL};
  }
  if (kind_.type != SOCK_RAW) ensure_port();
  return {{{source, local_.port}, to}, settings};
}

void DatagramSocket::check_size(const Unsent& unsent, std::size_t size) {
  constexpr std::size_t kMostSegments = 128;
  const std::size_t headers = sizeof(iphdr) + (kind_.protocol == IPPROTO_UDP ? sizeof(udphdr) : 0);
  const auto mtu = static_cast<std::uint32_t>(sockets_.mtu_towards(unsent.ends.remote.address));
  const std::size_t segment = unsent.settings.segment_size;
  if (size + headers <= (unsent.settings.may_fragment || segment > 0
                             ? IP_MAXPACKET
                             : std::min<std::size_t>(mtu, IP_MAXPACKET))) {
    if (segment == 0) return;
    if (std::min(segment, size) + headers > mtu) throw CallError{EMSGSIZE};
    if (size > segment * kMostSegments) throw CallError{EINVAL};
    return;
  }
  if (wants_errors(unsent.ends) && size <= IP_MAXPACKET)
    take({.ends = unsent.ends, .time_to_live = 0, .fault = IcmpFault{.error = EMSGSIZE, .mtu = mtu}});
  throw CallError{EMSGSIZE};
}

void DatagramSocket::transmit(const Unsent& unsent) {
  const auto& [ends, settings, data] = unsent;
  const std::size_t step =
      settings.segment_size > 0 ? settings.segment_size : std::max<std::size_t>(data.size(), 1);
  for (std::size_t start = 0; start == 0 || start < data.size(); start += step) {
    IpPacket packet = packet_for(ends, data.substr(start, step));
    packet.time_to_live = settings.time_to_live;
    packet.type_of_service = settings.type_of_service;
    if (const Instant departure = sockets_.send(packet); departure > host_.now())
      unsent_charge_ += departures_.emplace_back(departure, charge_for(packet.payload)).second;
  }
}

std::optional<long> DatagramSocket::send(Call& call, GuestFile& file, const Transfer& transfer) {
  if (transfer.flags & MSG_OOB) return -EOPNOTSUPP;
  if (!error_ && unsent_charge() >= static_cast<std::size_t>(options_[kSendBuffer])) {
    show_room(file);
    return -EAGAIN;
  }
  // After any failure, Linux drops what was held back.
  Unsent unsent = corked_ ? *std::exchange(corked_, std::nullopt) : begin_datagram(call, transfer);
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
  }
  return transfer.size;
}

Outcome DatagramSocket::connect(Call&, GuestFile&, const SocketAddress& address) {
  local_.address = asked_.address;
  if (address.family == AF_UNSPEC) {
    peer_.reset();
    if (asked_.port == 0) release_port();
    local_ = asked_;
    return Outcome::answer(0);
  }
  peer_ = destination(address);
  if (kind_.type != SOCK_RAW) ensure_port();
  local_.address = source_towards(peer_->address);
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
  if (option == kIcmpFilter && kind_.type == SOCK_RAW && value.size() == sizeof filtered_types_) {
    filtered_types_ = header_at<std::uint32_t>(value, 0);
  } else {
    Socket::set_option(option, value);
  }
  if (option == kUdpCork && corked_ && !options_[kUdpCork]) transmit(*std::exchange(corked_, std::nullopt));
}

int DatagramSocket::queued(unsigned long request, const GuestFile&) const {
  return request == FIONREAD && !datagrams_.empty() ? static_cast<int>(datagrams_.front().data.size()) : 0;
}

std::string DatagramSocket::describe() const {
  if (kind_.protocol != IPPROTO_UDP) return "an ICMP socket";
  return peer_ ? "UDP to " + endpoint_text(*peer_) : "UDP " + endpoint_text(local_);
}

}  // namespace vgrid
