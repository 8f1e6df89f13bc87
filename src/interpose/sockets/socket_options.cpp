#include "interpose/sockets/socket_options.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "core/ids.h"
#include "interpose/gate/guest_memory.h"

namespace vgrid {
namespace {

constexpr OptionName kSendBuffer{SOL_SOCKET, SO_SNDBUF};
constexpr OptionName kReceiveBuffer{SOL_SOCKET, SO_RCVBUF};
constexpr OptionName kLinger{SOL_SOCKET, SO_LINGER};
constexpr OptionName kDevice{SOL_SOCKET, SO_BINDTODEVICE};
constexpr OptionName kCongestion{IPPROTO_TCP, TCP_CONGESTION};
constexpr OptionName kIpOptions{IPPROTO_IP, IP_OPTIONS};
constexpr int kDatagramBuffer = 212992;

struct Rule {
  int initial = 0;
  int least = 0;
  /// With no range, the option is a switch.
  int most = 0;
};

const std::map<OptionName, Rule>& rules() {
  static const std::map<OptionName, Rule> known{
      {{SOL_SOCKET, SO_REUSEADDR}, {}},
      {{SOL_SOCKET, SO_REUSEPORT}, {}},
      {{SOL_SOCKET, SO_KEEPALIVE}, {}},
      {{SOL_SOCKET, SO_TIMESTAMP}, {}},
      {{SOL_SOCKET, SO_TIMESTAMPNS}, {}},
      {kSendBuffer, {16384, INT_MIN, INT_MAX}},
      {kReceiveBuffer, {131072, INT_MIN, INT_MAX}},
      {{IPPROTO_IP, IP_TTL}, {64, 1, 255}},
      {{IPPROTO_IP, IP_RECVERR}, {}},
      {{IPPROTO_IP, IP_RECVTTL}, {}},
      {{IPPROTO_IP, IP_PKTINFO}, {}},
      {{IPPROTO_IP, IP_MTU_DISCOVER}, {IP_PMTUDISC_WANT, 0, IP_PMTUDISC_OMIT}},
      {{IPPROTO_IP, IP_FREEBIND}, {}},
      {{IPPROTO_IPV6, IPV6_V6ONLY}, {}},
      {{IPPROTO_IPV6, IPV6_RECVPKTINFO}, {}},
      {{IPPROTO_TCP, TCP_NODELAY}, {}},
      {{IPPROTO_TCP, TCP_CORK}, {}},
      {{IPPROTO_TCP, TCP_KEEPIDLE}, {7200, 1, 32767}},
      {{IPPROTO_TCP, TCP_KEEPINTVL}, {75, 1, 32767}},
      {{IPPROTO_TCP, TCP_KEEPCNT}, {9, 1, 127}},
      {{IPPROTO_TCP, TCP_SYNCNT}, {6, 1, 127}},
      {{IPPROTO_TCP, TCP_USER_TIMEOUT}, {0, 0, INT_MAX}},
      // Hints, and requests for things that the grid does not have: a real network may ignore these too.
      {{SOL_SOCKET, SO_BROADCAST}, {}},
      {{SOL_SOCKET, SO_OOBINLINE}, {}},
      {{SOL_SOCKET, SO_DONTROUTE}, {}},
      {{SOL_SOCKET, SO_DEBUG}, {}},
      {{SOL_SOCKET, SO_PRIORITY}, {0, 0, INT_MAX}},
      {{IPPROTO_IP, IP_TOS}, {0, INT_MIN, INT_MAX}},
      {{IPPROTO_IP, IP_RETOPTS}, {}},
      {{IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT}, {}},
      {{IPPROTO_IP, IP_MULTICAST_ALL}, {1}},
      {{IPPROTO_IPV6, IPV6_MULTICAST_ALL}, {1}},
      {{IPPROTO_IPV6, IPV6_TCLASS}, {0, -1, 255}},
      {{IPPROTO_IPV6, IPV6_UNICAST_HOPS}, {64, -1, 255}},
      {{IPPROTO_IPV6, IPV6_RECVERR}, {}},
      {{IPPROTO_TCP, TCP_QUICKACK}, {1}},
      {{IPPROTO_TCP, TCP_DEFER_ACCEPT}, {0, 0, INT_MAX}},
      {{IPPROTO_TCP, TCP_FASTOPEN}, {0, 0, INT_MAX}},
  };
  return known;
}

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
  return (level != IPPROTO_TCP || is_stream_) && (level != IPPROTO_IPV6 || family_ == AF_INET6);
}

bool SocketOptions::set(OptionName option, std::string_view value) {
  if (!applies(option.level)) throw CallError{ENOPROTOOPT};
  if (option == OptionName{SOL_SOCKET, SO_SNDBUFFORCE}) option = kSendBuffer;
  if (option == OptionName{SOL_SOCKET, SO_RCVBUFFORCE}) option = kReceiveBuffer;
  if (option == kLinger) {
    if (value.size() < sizeof linger_) throw CallError{EINVAL};
    std::memcpy(&linger_, value.data(), sizeof linger_);
    linger_.l_onoff = linger_.l_onoff != 0;
    return true;
  }
  if (option == kDevice) {
    const std::string_view name = up_to_nul(value);
    if (!name.empty() && name != "eth0" && name != "lo") throw CallError{ENODEV};
    device_ = name;
    return true;
  }
  if (option == kCongestion) {
    const auto* known = std::ranges::find(kCongestionNames, up_to_nul(value));
    if (known == kCongestionNames.end()) throw CallError{ENOENT};
    tcp_.congestion = static_cast<Congestion>(known - kCongestionNames.begin());
    return true;
  }
  if (option == kIpOptions) return value.empty();
  const auto found = rules().find(option);
  if (found == rules().end()) return false;
  const Rule& rule = found->second;
  int number = to_number(option, value);
  if (option == OptionName{IPPROTO_IP, IP_TTL} && number == -1) number = rule.initial;
  if (rule.least == rule.most) {
    number = number != 0;
  } else if (number < rule.least || number > rule.most) {
    throw CallError{EINVAL};
  }
  // Linux doubles a buffer's size, to leave room for its bookkeeping.
  if (option == kSendBuffer || option == kReceiveBuffer) {
    const auto asked = std::min<std::uint64_t>(static_cast<unsigned>(number), tcp_.buffer_limit.count);
    number = std::max(2 * static_cast<int>(asked), option == kSendBuffer ? 4608 : 2304);
  }
  numbers_[option] = number;
  return true;
}

std::optional<std::string> SocketOptions::get(OptionName option) const {
  if (!applies(option.level)) throw CallError{EOPNOTSUPP};
  if (option == kLinger) return std::string(bytes_of(linger_));
  if (option == kDevice) return device_.empty() ? device_ : device_ + '\0';
  if (option == kCongestion) {
    std::string name(kCongestionNames.at(index(tcp_.congestion)));
    return name.append(16 - name.size(), '\0');
  }
  if (option == kIpOptions) return "";
  if (!rules().contains(option)) return std::nullopt;
  return std::string(bytes_of((*this)[option]));
}

int SocketOptions::operator[](OptionName option) const {
  if (const auto set = numbers_.find(option); set != numbers_.end()) return set->second;
  if (!is_stream_ && (option == kSendBuffer || option == kReceiveBuffer)) return kDatagramBuffer;
  return rules().at(option).initial;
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
  options.user_timeout = tcp(TCP_USER_TIMEOUT) * 1ms;
  options.syn_retries = tcp(TCP_SYNCNT);
  options.tcp = tcp_;
  return options;
}

}  // namespace vgrid
