// The options that a guest has set on an Internet socket, with Linux's defaults and checks.
#pragma once

#include <sys/socket.h>

#include <map>
#include <optional>
#include <string>

#include "core/transport.h"
#include "interpose/net/option_table.h"

namespace vgrid {

class SocketOptions {
 public:
  /// `host` must outlive it.
  SocketOptions(int family, int protocol, const NetSettings& host);

  /// Return false or nothing for an option that vgrid refuses. `set` throws CallError for a bad value.
  bool set(OptionName option, std::string_view value);
  std::optional<std::string> get(OptionName option) const;

  /// An integer option that vgrid knows.
  int operator[](OptionName option) const;
  linger lingering() const;
  /// The one that it is bound to.
  std::optional<Interface> interface() const {
    return interface_numbered((*this)[{SOL_SOCKET, SO_BINDTOIFINDEX}]);
  }
  /// What IP_MULTICAST_IF has: an interface's index or 0, and an address.
  std::pair<int, IpAddress> multicast_interface() const;
  bool shares_port() const {
    return (*this)[{SOL_SOCKET, SO_REUSEADDR}] || (*this)[{SOL_SOCKET, SO_REUSEPORT}];
  }
  StreamOptions for_stream() const;

 private:
  bool applies(int level) const;
  void set_bytes(OptionName option, std::string_view value);
  void set_number(const OptionSpec& spec, int number);
  /// The value of an option that is not set, if the host has a setting for it.
  std::optional<std::int64_t> host_default(OptionName option) const;

  int family_;
  int protocol_;
  const NetSettings* host_;
  Congestion congestion_;
  /// In bytes a second.
  std::uint64_t max_pacing_rate_ = UINT64_MAX;
  std::map<OptionName, int> numbers_;
  std::map<OptionName, std::string> bytes_;
};

}  // namespace vgrid
