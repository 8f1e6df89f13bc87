#include "core/net_settings.h"

#include <algorithm>
#include <span>
#include <sstream>

#include "core/errors.h"
#include "core/text.h"

namespace vgrid {
namespace {

constexpr std::string_view kCongestionControl = "net.ipv4.tcp_congestion_control";

struct NumericSetting {
  std::string_view name;
  std::span<std::int64_t> values;
  std::int64_t least;
  std::int64_t most;
};

std::vector<NumericSetting> numeric_settings(NetSettings& all) {
  const auto one = [](std::int64_t& value) { return std::span(&value, 1); };
  return {
      {"net.core.rmem_default", one(all.rmem_default), 2304, INT32_MAX},
      {"net.core.rmem_max", one(all.rmem_max), 2304, INT32_MAX},
      {"net.core.somaxconn", one(all.somaxconn), 0, INT32_MAX},
      {"net.core.wmem_default", one(all.wmem_default), 4608, INT32_MAX},
      {"net.core.wmem_max", one(all.wmem_max), 4096, INT32_MAX},
      {"net.ipv4.ip_local_port_range", all.ip_local_port_range, 1024, UINT16_MAX},
      {"net.ipv4.tcp_ecn", one(all.tcp_ecn), 0, 2},
      {"net.ipv4.tcp_fin_timeout", one(all.tcp_fin_timeout), 0, 1'000'000},
      {"net.ipv4.tcp_keepalive_intvl", one(all.tcp_keepalive_intvl), 1, 1'000'000},
      {"net.ipv4.tcp_keepalive_probes", one(all.tcp_keepalive_probes), 0, UINT8_MAX},
      {"net.ipv4.tcp_keepalive_time", one(all.tcp_keepalive_time), 1, 1'000'000},
      {"net.ipv4.tcp_moderate_rcvbuf", one(all.tcp_moderate_rcvbuf), 0, 1},
      {"net.ipv4.tcp_notsent_lowat", one(all.tcp_notsent_lowat), 1, UINT32_MAX},
      {"net.ipv4.tcp_retries2", one(all.tcp_retries2), 0, UINT8_MAX},
      {"net.ipv4.tcp_rmem", all.tcp_rmem, 1, INT32_MAX},
      {"net.ipv4.tcp_slow_start_after_idle", one(all.tcp_slow_start_after_idle), 0, 1},
      {"net.ipv4.tcp_syn_retries", one(all.tcp_syn_retries), 1, 127},
      {"net.ipv4.tcp_tw_reuse", one(all.tcp_tw_reuse), 0, 2},
      {"net.ipv4.tcp_wmem", all.tcp_wmem, 1, INT32_MAX},
  };
}

NumericSetting find_setting(NetSettings& all, std::string_view name) {
  for (const NumericSetting& setting : numeric_settings(all)) {
    if (setting.name == name) return setting;
  }
  throw InputError("vgrid does not model this setting" + nearest_or_all(name, NetSettings::names()));
}

Congestion parse_congestion(std::string_view text) {
  const auto* known = std::ranges::find(kCongestionNames, lower_case(trimmed(text)));
  if (known == kCongestionNames.end())
    throw InputError("no such algorithm" +
                     nearest_or_all(text, {kCongestionNames.begin(), kCongestionNames.end()}));
  return static_cast<Congestion>(known - kCongestionNames.begin());
}

}  // namespace

const std::vector<std::string>& NetSettings::names() {
  static const auto names = [] {
    NetSettings stock;
    std::vector<std::string> all{std::string(kCongestionControl)};
    for (const NumericSetting& setting : numeric_settings(stock)) all.emplace_back(setting.name);
    std::ranges::sort(all);
    return all;
  }();
  return names;
}

std::string NetSettings::get(std::string_view name) const {
  if (name == kCongestionControl)
    return std::string(kCongestionNames.at(static_cast<std::size_t>(tcp_congestion_control)));
  NetSettings copy = *this;
  std::string text;
  for (const std::int64_t value : find_setting(copy, name).values)
    text += (text.empty() ? "" : "\t") + std::to_string(value);
  return text;
}

void NetSettings::set(std::string_view name, std::string_view text) {
  if (name == kCongestionControl) {
    tcp_congestion_control = parse_congestion(text);
    return;
  }
  NetSettings changed = *this;
  const auto [_, values, least, most] = find_setting(changed, name);
  std::istringstream words{std::string(text)};
  bool is_good = true;
  for (std::int64_t& value : values) is_good = is_good && words >> value && value >= least && value <= most;
  if (std::string rest; !is_good || words >> rest) {
    throw InputError("must be " + counted(values.size(), "whole number") + " from " + std::to_string(least) +
                     " to " + std::to_string(most));
  }
  if (!std::ranges::is_sorted(changed.ip_local_port_range))
    throw InputError("the first port must not be above the last");
  *this = changed;
}

// Linux keeps half of a buffer for its own bookkeeping, and so doubles what a program asks for.
void NetSettings::limit_buffers(Bytes data) {
  rmem_max = wmem_max = static_cast<std::int64_t>(data.count);
  const NetSettings stock;
  tcp_rmem = {stock.tcp_rmem[0], std::min(stock.tcp_rmem[1], 2 * rmem_max), 2 * rmem_max};
  tcp_wmem = {stock.tcp_wmem[0], std::min(stock.tcp_wmem[1], 2 * wmem_max), 2 * wmem_max};
}

std::string sysctl_path(std::string name) {
  std::ranges::replace(name, '.', '/');
  return name;
}

}  // namespace vgrid
