#include "interpose/sockets/datagram_socket.h"

#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netinet/udp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include <bit>

#include "interpose/guest_host.h"
#include "interpose/time_formats.h"
#include "interpose/transfer.h"

// After <ctime>, which it needs and does not include.
#include <linux/errqueue.h>

namespace vgrid {
namespace {

constexpr OptionName kIcmpFilter{SOL_RAW, 1};
constexpr OptionName kReceiveErrors{IPPROTO_IP, IP_RECVERR};

// Linux charges a datagram the memory that holds it: a power of two for the data and its headers, and more.
std::size_t charge_for(const std::string& data) {
  const std::size_t needed = data.size() + 384;
  return 256 + (needed <= 576 ? 576 : needed <= 16384 ? std::bit_ceil(needed) : needed);
}

void add_message(std::string& messages, int level, int type, std::string_view data) {
  messages.append(bytes_of(cmsghdr{CMSG_LEN(data.size()), level, type})).append(data);
  messages.resize(CMSG_ALIGN(messages.size()));
}

}  // namespace

DatagramSocket::DatagramSocket(GuestHost& host, const Kind& kind) : Socket(host, kind) {
  if (kind.type == SOCK_RAW) host.sockets.raw_sockets.push_back(this);
}

DatagramSocket::~DatagramSocket() { std::erase(host_.sockets.raw_sockets, this); }

void DatagramSocket::on_guest(unsigned events) {
  if ((events & EPOLLHUP) == 0) return;
  release_port();
  std::erase(host_.sockets.raw_sockets, this);
  datagrams_.clear();
  retire();
}

void DatagramSocket::show(const GuestFile* guest_end) {
  const bool ends_a_read = faults_.empty() && (error_ != 0 || shut_for_reading_);
  show_waiting(datagrams_.size() + faults_.size() + (ends_a_read ? 1 : 0), guest_end);
  host_.scheduler.activity();
}

void DatagramSocket::take(Datagram datagram) {
  const std::size_t charge = charge_for(datagram.data);
  if (charged_ > 0 && charged_ + charge > static_cast<std::size_t>(options_[{SOL_SOCKET, SO_RCVBUF}])) return;
  charged_ += charge;
  datagram.arrived = host_.now();
  host_.worker.recorder.delivered(host_.facts().id, host_.now(), datagram.ends, {datagram.data.size()});
  (datagram.fault ? faults_ : datagrams_).push_back(std::move(datagram));
  show();
}

void DatagramSocket::take_fault(const IcmpFault& fault) {
  if (options_[kReceiveErrors]) {
    error_ = fault.error;
    take({fault.ends, fault.data, fault.time_to_live, {}, fault});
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

short DatagramSocket::extra_events() const { return error_ || !faults_.empty() ? POLLERR : 0; }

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
    if (of_errors) error_ = faults_.empty() ? 0 : faults_.front().fault->error;
    show(&file);
  }
  const std::size_t size = std::min(transfer.size, datagram.data.size());
  call.memory().scatter(transfer.parts, 0, std::string_view(datagram.data).substr(0, size));
  transfer.report(call, encode_address(kind_.family, datagram.ends.remote), ancillary_data(datagram),
                  (size < datagram.data.size() ? MSG_TRUNC : 0) | (of_errors ? MSG_ERRQUEUE : 0));
  return transfer.flags & MSG_TRUNC ? datagram.data.size() : size;
}

std::string DatagramSocket::ancillary_data(const Datagram& datagram) const {
  std::string messages;
  const Duration date = host_.clocks.date(datagram.arrived);
  if (options_[{SOL_SOCKET, SO_TIMESTAMPNS}]) {
    add_message(messages, SOL_SOCKET, SCM_TIMESTAMPNS, bytes_of(to_timespec(date)));
  } else if (options_[{SOL_SOCKET, SO_TIMESTAMP}]) {
    add_message(messages, SOL_SOCKET, SCM_TIMESTAMP, bytes_of(to_timeval(date)));
  }
  const Ipv4 to = datagram.ends.local.address;
  const int interface = to.is_loopback() ? 1 : 2;
  if (options_[{IPPROTO_IP, IP_PKTINFO}] && to != kLoopback6) {
    add_message(messages, IPPROTO_IP, IP_PKTINFO,
                bytes_of(in_pktinfo{interface, {htonl(to.bits)}, {htonl(to.bits)}}));
  }
  if (options_[{IPPROTO_IPV6, IPV6_RECVPKTINFO}]) {
    const in6_addr address = header_at<sockaddr_in6>(encode_address(AF_INET6, {to}), 0).sin6_addr;
    add_message(messages, IPPROTO_IPV6, IPV6_PKTINFO,
                bytes_of(in6_pktinfo{address, static_cast<unsigned>(interface)}));
  }
  if (options_[{IPPROTO_IP, IP_RECVTTL}])
    add_message(messages, IPPROTO_IP, IP_TTL, bytes_of(int{datagram.time_to_live}));
  if (const auto& fault = datagram.fault) {
    const sock_extended_err error{static_cast<__u32>(fault->error), SO_EE_ORIGIN_ICMP, fault->type,
                                  fault->code};
    add_message(messages, IPPROTO_IP, IP_RECVERR,
                std::string(bytes_of(error)) + encode_address(AF_INET, {fault->reporter}));
  }
  return messages;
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

Duration DatagramSocket::send_delay(const Call& call, const Transfer& transfer) const {
  const Bytes allowance{static_cast<std::uint64_t>(options_[{SOL_SOCKET, SO_SNDBUF}] / 2)};
  return host_.sockets.transport().backlog(destination_of(call, transfer).address, allowance);
}

IpPacket DatagramSocket::packet_for(const Ends& ends, std::string data) const {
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

std::optional<long> DatagramSocket::send(Call& call, GuestFile& file, const Transfer& transfer) {
  if (transfer.flags & MSG_OOB) return -EOPNOTSUPP;
  if (transfer.flags & MSG_MORE) refuse("MSG_MORE on a datagram socket", EOPNOTSUPP);
  const Endpoint to = destination_of(call, transfer);
  const std::size_t on_wire =
      transfer.size + sizeof(iphdr) + (kind_.protocol == IPPROTO_UDP ? sizeof(udphdr) : 0);
  const int discovery = options_[{IPPROTO_IP, IP_MTU_DISCOVER}];
  const bool whole = discovery == IP_PMTUDISC_DO || discovery == IP_PMTUDISC_PROBE;
  if (on_wire > static_cast<std::size_t>(whole ? host_.sockets.mtu_towards(to.address) : IP_MAXPACKET))
    return -EMSGSIZE;
  if (error_) return -take_error(file);
  if (shut_for_writing_) return -EPIPE;
  if (kind_.type != SOCK_RAW) ensure_port();
  std::string data(transfer.size, '\0');
  call.memory().gather(transfer.parts, 0, data);
  IpPacket packet = packet_for({{source_towards(to.address), local_.port}, to}, std::move(data));
  packet.time_to_live = options_[{IPPROTO_IP, IP_TTL}];
  host_.sockets.send(packet);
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
}

int DatagramSocket::queued(unsigned long request, const GuestFile&) const {
  return request == FIONREAD && !datagrams_.empty() ? static_cast<int>(datagrams_.front().data.size()) : 0;
}

std::string DatagramSocket::describe() const {
  if (kind_.protocol != IPPROTO_UDP) return "an ICMP socket";
  return peer_ ? "UDP to " + endpoint_text(*peer_) : "UDP " + endpoint_text(local_);
}

}  // namespace vgrid
