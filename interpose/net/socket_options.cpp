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
constexpr int kDatagramBuffer = 212992;

constexpr OptionName kInterface{SOL_SOCKET, SO_BINDTOIFINDEX};
/// By their indexes.
constexpr std::array<std::string_view, 3> kInterfaces{"", "lo", "eth0"};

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

bool SocketOptions::applies(int level) const {
  if (level == IPPROTO_TCP || level == IPPROTO_UDP) return level == protocol_;
  return level != IPPROTO_IPV6 || family_ == AF_INET6;
}

bool SocketOptions::set(OptionName option, std::string_view value) {
  using Kind = OptionSpec::Values::Kind;
  if (!applies(option.level)) throw CallError{ENOPROTOOPT};
  if (option == OptionName{SOL_SOCKET, SO_SNDBUFFORCE}) option = kSendBuffer;
  if (option == OptionName{SOL_SOCKET, SO_RCVBUFFORCE}) option = kReceiveBuffer;
  if (option == kIpOptions) return value.empty();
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
    const auto* known = std::ranges::find(kInterfaces, up_to_nul(value));
    if (known == kInterfaces.end()) throw CallError{ENODEV};
    numbers_[kInterface] = static_cast<int>(known - kInterfaces.begin());
  } else if (option == kCongestion) {
    const auto* known = std::ranges::find(kCongestionNames, up_to_nul(value));
    if (known == kCongestionNames.end()) throw CallError{ENOENT};
    tcp_.congestion = static_cast<Congestion>(known - kCongestionNames.begin());
  } else {
    bytes_[option] = value;
  }
}

void SocketOptions::set_number(const OptionSpec& spec, int number) {
  using Kind = OptionSpec::Values::Kind;
  const auto& [kind, initial, least, most] = spec.values;
  const OptionName option = spec.option;
  if (kind == Kind::number_or_default && number == -1) number = initial;
  if (kind == Kind::flag) {
    number = number != 0;
  } else if (number < least || number > most) {
    throw CallError{EINVAL};
  }
  if (option == kSendBuffer || option == kReceiveBuffer) {
    // Linux doubles a buffer's size, to leave room for its bookkeeping.
    const auto asked = std::min<std::uint64_t>(static_cast<unsigned>(number), tcp_.buffer_limit.count);
    number = std::max(2 * static_cast<int>(asked), option == kSendBuffer ? 4608 : 2304);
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
    if (interface() >= std::ssize(kInterfaces)) throw CallError{ENODEV};
    return interface() == 0 ? "" : std::string(kInterfaces.at(interface())) + '\0';
  }
  if (option == kCongestion) {
    std::string name(kCongestionNames.at(index(tcp_.congestion)));
    return name.append(16 - name.size(), '\0');
  }
  if (option == kIpOptions) return "";
  if (option == OptionName{IPPROTO_IP, IP_MULTICAST_IF}) {
    // It is set as an address, or as a request that has the address after the group's.
    const std::string value =
        bytes_.contains(option) ? bytes_.at(option) : std::string(sizeof(in_addr), '\0');
    return value.substr(value.size() >= sizeof(ip_mreq) ? sizeof(in_addr) : 0, sizeof(in_addr));
  }
  const OptionSpec* spec = find_option(option);
  if (!spec || spec->support == OptionSpec::Support::refused ||
      spec->values.kind == OptionSpec::Values::Kind::bytes)
    return std::nullopt;
  return std::string(bytes_of((*this)[option]));
}

int SocketOptions::operator[](OptionName option) const {
  if (const auto set = numbers_.find(option); set != numbers_.end()) return set->second;
  if (protocol_ != IPPROTO_TCP && (option == kSendBuffer || option == kReceiveBuffer)) return kDatagramBuffer;
  return find_option(option)->values.initial;
}

linger SocketOptions::lingering() const {
  const auto set = bytes_.find(kLinger);
  if (set == bytes_.end()) return {};
  const auto [is_on, seconds] = header_at<linger>(set->second, 0);
  return {is_on != 0, seconds};
}

StreamOptions SocketOptions::for_stream() const {
  const auto tcp = [this](int name) { return (*this)[{IPPROTO_TCP, name}]; };
  const auto room = [this](OptionName buffer) -> std::optional<Bytes> {
    if (!numbers_.contains(buffer)) return std::nullopt;
    return Bytes{static_cast<std::uint64_t>(numbers_.at(buffer) / 2)};
  };
  StreamOptions options{tcp(TCP_NODELAY) != 0, tcp(TCP_CORK) != 0, room(kSendBuffer), room(kReceiveBuffer)};
  if ((*this)[{SOL_SOCKET, SO_KEEPALIVE}]) {
    options.keepalive = {tcp(TCP_KEEPIDLE) * 1s, tcp(TCP_KEEPINTVL) * 1s, tcp(TCP_KEEPCNT)};
  }
  if (const Bytes clamp{static_cast<std::uint64_t>(tcp(TCP_WINDOW_CLAMP))}; clamp.count > 0)
    options.receive_buffer = std::min(clamp, options.receive_buffer.value_or(tcp_.buffer_limit));
  options.user_timeout = tcp(TCP_USER_TIMEOUT) * 1ms;
  options.syn_retries = tcp(TCP_SYNCNT);
  options.tcp = tcp_;
  return options;
}

}  // namespace vgrid
