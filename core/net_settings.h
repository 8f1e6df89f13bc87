// The settings under /proc/sys/net that the network models follow. They have Linux's names and units, and
// start at the values of a stock Linux 6.1.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/units.h"

namespace vgrid {

enum class Congestion { cubic, reno, bbr };
/// As Linux calls them, in the order of the enum.
constexpr std::array<std::string_view, 3> kCongestionNames{"cubic", "reno", "bbr"};

struct NetSettings {
  /// The least, the initial and the largest size of a buffer.
  using BufferSizes = std::array<std::int64_t, 3>;

  std::int64_t rmem_default = 212992;
  std::int64_t rmem_max = 212992;
  std::int64_t somaxconn = 4096;
  std::int64_t wmem_default = 212992;
  std::int64_t wmem_max = 212992;
  std::array<std::int64_t, 2> ip_local_port_range{32768, 60999};
  Congestion tcp_congestion_control = Congestion::cubic;
  std::int64_t tcp_ecn = 2;
  std::int64_t tcp_fin_timeout = 60;
  std::int64_t tcp_keepalive_intvl = 75;
  std::int64_t tcp_keepalive_probes = 9;
  std::int64_t tcp_keepalive_time = 7200;
  std::int64_t tcp_moderate_rcvbuf = 1;
  std::int64_t tcp_notsent_lowat = UINT32_MAX;
  std::int64_t tcp_retries2 = 15;
  BufferSizes tcp_rmem{4096, 131072, 6291456};
  std::int64_t tcp_slow_start_after_idle = 1;
  std::int64_t tcp_syn_retries = 6;
  std::int64_t tcp_tw_reuse = 2;
  BufferSizes tcp_wmem{4096, 16384, 4194304};

  bool operator==(const NetSettings&) const = default;

  /// All names that `get` and `set` take, such as "net.core.rmem_max".
  static const std::vector<std::string>& names();
  /// The text of the setting's file, without the line's end.
  std::string get(std::string_view name) const;
  /// Throws InputError for a bad value, and then changes nothing.
  void set(std::string_view name, std::string_view text);
  /// Lets buffers hold this much data, whether they grow by themselves or a program asks.
  void limit_buffers(Bytes data);
};

/// The path of a setting's file below /proc/sys.
std::string sysctl_path(std::string name);

}  // namespace vgrid
