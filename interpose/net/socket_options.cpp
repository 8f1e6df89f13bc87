#include "interpose/net/socket_options.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstring>

#include "core/ids.h"
#include "interpose/trace/guest_memory.h"

namespace vgrid {
namespace {

constexpr OptionName kSendBuffer{SOL_SOCKET, SO_SNDBUF};
constexpr OptionName kReceiveBuffer{SOL_SOCKET, SO_RCVBUF};
constexpr OptionName kLinger{SOL_SOCKET, SO_LINGER};
constexpr OptionName kDevice{SOL_SOCKET, SO_BINDTODEVICE};
constexpr OptionName kCongestion{IPPROTO_TCP, TCP_CONGESTION};
constexpr OptionName kIpOptions{IPPROTO_IP, IP_OPTIONS};
constexpr OptionName kPacingRate{SOL_SOCKET, SO_MAX_PACING_RATE};
constexpr OptionName kFinTimeout{IPPROTO_TCP, TCP_LINGER2};

constexpr OptionName kInterface{SOL_SOCKET, SO_BINDTOIFINDEX};
constexpr OptionName kMulticastInterface{IPPROTO_IP, IP_MULTICAST_IF};

int to_number(OptionName option, std::string_view value) {
  int number = 0;
  if (value.size() >= sizeof number) {
    std::memcpy(&number, value.data(), sizeof number);
  } else if (option.level == IPPROTO_IP && !value.empty()) {
    number = static_cast<unsigned char>(value[0]);
  } else {
    throw CallError{EINVAL};
  }
  return number;
}

std::string_view up_to_nul(std::string_view text) { return text.substr(0, text.find('\0')); }

}  // namespace

SocketOptions::SocketOptions(int family, int protocol, const NetSettings& host)
    : family_(family), protocol_(protocol), host_(&host), congestion_(host.tcp_congestion_control) {}

bool SocketOptions::applies(int level) const {
  if (level == IPPROTO_TCP || level == IPPROTO_UDP) return level == protocol_;
  return level != IPPROTO_IPV6 || family_ == AF_INET6;
}

bool SocketOptions::set(OptionName option, std::string_view value) {
  using Kind = OptionSpec::Values::Kind;
  if (!applies(option.level)) throw CallError{ENOPROTOOPT};
  if (option == kIpOptions) return value.empty();
  // Datagram sockets see to their own filters, and TCP has none.
  if (option == OptionName{SOL_SOCKET, SO_ATTACH_FILTER}) return false;
  if (option == OptionName{SOL_SOCKET, SO_DETACH_FILTER}) throw CallError{ENOENT};
  // Programs try this name of a control message as an option, which it is not on Linux either.
  if (option == OptionName{IPPROTO_IPV6, IPV6_HOPLIMIT}) throw CallError{ENOPROTOOPT};
  const OptionSpec* spec = find_option(option);
  if (!spec || spec->support == OptionSpec::Support::refused) return false;
  if (spec->values.kind == Kind::read_only) throw CallError{ENOPROTOOPT};
  if (spec->values.kind != Kind::bytes) {
    set_number(*spec, to_number(option, value));
  } else if (std::ssize(value) >= spec->values.least) {
    set_bytes(option, value);
  } else {
    throw CallError{EINVAL};
  }
  return true;
}

void SocketOptions::set_bytes(OptionName option, std::string_view value) {
  if (option == kDevice) {
    const auto named = interface_named(up_to_nul(value));
    if (!named && !up_to_nul(value).empty()) throw CallError{ENODEV};
    numbers_[kInterface] = named ? static_cast<int>(*named) : 0;
  } else if (option == kCongestion) {
    const auto* known = std::ranges::find(kCongestionNames, up_to_nul(value));
    if (known == kCongestionNames.end()) throw CallError{ENOENT};
    congestion_ = static_cast<Congestion>(known - kCongestionNames.begin());
  } else if (option == kPacingRate) {
    const auto narrow = header_at<std::uint32_t>(value, 0);
    max_pacing_rate_ = value.size() >= sizeof max_pacing_rate_ ? header_at<std::uint64_t>(value, 0)
                       : narrow == UINT32_MAX                  ? UINT64_MAX
                                                               : narrow;
  } else {
    bytes_[option] = value;
  }
}

void SocketOptions::set_number(const OptionSpec& spec, int number) {
  using Kind = OptionSpec::Values::Kind;
  const auto& [kind, initial, least, most] = spec.values;
  OptionName option = spec.option;
  if (kind == Kind::number_or_default && number == -1) number = initial;
  if (kind == Kind::flag) {
    number = number != 0;
  } else if (number < least || number > most) {
    throw CallError{EINVAL};
  }
  const bool is_forced =
      option == OptionName{SOL_SOCKET, SO_SNDBUFFORCE} || option == OptionName{SOL_SOCKET, SO_RCVBUFFORCE};
  if (is_forced) option = option.name == SO_SNDBUFFORCE ? kSendBuffer : kReceiveBuffer;
  if (option == kSendBuffer || option == kReceiveBuffer) {
    const std::int64_t limit = option == kSendBuffer ? host_->wmem_max : host_->rmem_max;
    const std::int64_t asked =
        is_forced ? std::max(number, 0) : std::min<std::int64_t>(static_cast<unsigned>(number), limit);
    // Linux doubles a buffer's size, to leave room for its bookkeeping.
    number = std::max(2 * static_cast<int>(std::min<std::int64_t>(asked, INT_MAX / 2)),
                      option == kSendBuffer ? 4608 : 2304);
  } else if (option == kFinTimeout) {
    number = std::clamp(number, -1, 120);
    if (number == 0) number = static_cast<int>(host_->tcp_fin_timeout);
  } else if (option == OptionName{IPPROTO_TCP, TCP_MAXSEG} && number > 0 && number < 88) {
    throw CallError{EINVAL};
  } else if (option == OptionName{SOL_SOCKET, SO_RCVLOWAT}) {
    number = number < 0 ? INT_MAX : std::max(number, 1);
  } else if (option == OptionName{IPPROTO_IP, IP_TOS}) {
    // TCP keeps the two bits of ECN for itself.
    number &= protocol_ == IPPROTO_TCP ? 0xfc : 0xff;
  } else if (option == OptionName{IPPROTO_TCP, TCP_DEFER_ACCEPT}) {
    // It is rounded up to a time at which the SYN-ACK is sent again: after 1, 3, 7 seconds and so on.
    number = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::clamp(number, 0, 32767)) + 1)) - 1;
  } else if (option == OptionName{IPPROTO_TCP, TCP_WINDOW_CLAMP} && number != 0) {
    number = std::max(number, 1152);
  }
  numbers_[option] = number;
}

std::optional<std::string> SocketOptions::get(OptionName option) const {
  if (!applies(option.level)) throw CallError{family_ == AF_INET6 ? ENOPROTOOPT : EOPNOTSUPP};
  if (option == kLinger) return std::string(bytes_of(lingering()));
  if (option == kDevice) {
    if (!interface() && (*this)[kInterface] != 0) throw CallError{ENODEV};
    return interface() ? std::string(name_of(*interface())) + '\0' : "";
  }
  if (option == kCongestion) {
    std::string name(kCongestionNames.at(index(congestion_)));
    return name.append(16 - name.size(), '\0');
  }
  if (option == kIpOptions) return "";
  if (option == kPacingRate) return std::string(bytes_of(max_pacing_rate_));
  if (option == kMulticastInterface) return multicast_interface().second.bytes();
  const OptionSpec* spec = find_option(option);
  if (!spec || spec->support == OptionSpec::Support::refused ||
      spec->values.kind == OptionSpec::Values::Kind::bytes)
    return std::nullopt;
  return std::string(bytes_of((*this)[option]));
}

int SocketOptions::operator[](OptionName option) const {
  if (const auto set = numbers_.find(option); set != numbers_.end()) return set->second;
  return static_cast<int>(host_default(option).value_or(find_option(option)->values.initial));
}

std::optional<std::int64_t> SocketOptions::host_default(OptionName option) const {
  if (option == kSendBuffer) return protocol_ == IPPROTO_TCP ? host_->tcp_wmem[1] : host_->wmem_default;
  if (option == kReceiveBuffer) return protocol_ == IPPROTO_TCP ? host_->tcp_rmem[1] : host_->rmem_default;
  if (option.level != IPPROTO_TCP) return std::nullopt;
  if (option.name == TCP_KEEPCNT) return host_->tcp_keepalive_probes;
  if (option.name == TCP_KEEPIDLE) return host_->tcp_keepalive_time;
  if (option.name == TCP_KEEPINTVL) return host_->tcp_keepalive_intvl;
  if (option.name == TCP_LINGER2) return host_->tcp_fin_timeout;
  if (option.name == TCP_SYNCNT) return host_->tcp_syn_retries;
  return std::nullopt;
}

// It is set as an address, or as a request that has the address after the group's.
std::pair<int, IpAddress> SocketOptions::multicast_interface() const {
  const std::string value = bytes_.contains(kMulticastInterface) ? bytes_.at(kMulticastInterface) : "";
  const auto request = padded_header<ip_mreqn>(value);
  const in_addr address = value.size() < sizeof(ip_mreq) ? request.imr_multiaddr : request.imr_address;
  return {request.imr_ifindex, IpAddress::of_bytes(bytes_of(address))};
}

linger SocketOptions::lingering() const {
  const auto set = bytes_.find(kLinger);
  if (set == bytes_.end()) return {};
  const auto [is_on, seconds] = header_at<linger>(set->second, 0);
  return {is_on != 0, seconds};
}

StreamOptions SocketOptions::for_stream() const {
  const auto tcp = [this](int name) { return (*this)[{IPPROTO_TCP, name}]; };
  const auto size_if_set = [this](OptionName option) -> std::optional<Bytes> {
    const auto set = numbers_.find(option);
    if (set == numbers_.end() || set->second == 0) return std::nullopt;
    return Bytes{static_cast<unsigned>(set->second)};
  };
  StreamOptions options{.host = *host_,
                        .no_delay = tcp(TCP_NODELAY) != 0,
                        .cork = tcp(TCP_CORK) != 0,
                        .send_buffer = size_if_set(kSendBuffer),
                        .receive_buffer = size_if_set(kReceiveBuffer),
                        .window_clamp = size_if_set({IPPROTO_TCP, TCP_WINDOW_CLAMP}),
                        .least_to_read = size_if_set({SOL_SOCKET, SO_RCVLOWAT}).value_or(Bytes{1}),
                        .user_timeout = tcp(TCP_USER_TIMEOUT) * 1ms,
                        .has_linear_timeouts = tcp(TCP_THIN_LINEAR_TIMEOUTS) != 0,
                        .shares_port = shares_port(),
                        .time_to_live = static_cast<std::uint8_t>((*this)[{IPPROTO_IP, IP_TTL}]),
                        .hop_limit = static_cast<std::uint8_t>((*this)[{IPPROTO_IPV6, IPV6_UNICAST_HOPS}])};
  if (max_pacing_rate_ > 0 && max_pacing_rate_ < UINT64_MAX / 8)
    options.max_pacing_rate = BitRate{8 * max_pacing_rate_};
  if (tcp(TCP_MAXSEG) != 0) options.largest_segment = tcp(TCP_MAXSEG);
  if ((*this)[{SOL_SOCKET, SO_KEEPALIVE}])
    options.keepalive = {tcp(TCP_KEEPIDLE) * 1s, tcp(TCP_KEEPINTVL) * 1s, tcp(TCP_KEEPCNT)};
  options.host.tcp_congestion_control = congestion_;
  options.host.tcp_syn_retries = tcp(TCP_SYNCNT);
  options.host.tcp_fin_timeout = std::max(tcp(TCP_LINGER2), 0);
  if (const auto mark = size_if_set({IPPROTO_TCP, TCP_NOTSENT_LOWAT}))
    options.host.tcp_notsent_lowat = static_cast<std::int64_t>(mark->count);
  return options;
}

}  // namespace vgrid
