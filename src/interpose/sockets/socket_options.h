// The options that a guest has set on an Internet socket, with Linux's defaults and checks.
#pragma once

#include <sys/socket.h>

#include <map>
#include <optional>
#include <string>

#include "core/transport.h"

namespace vgrid {

struct OptionName {
  int level;
  int name;
  auto operator<=>(const OptionName&) const = default;
};

class SocketOptions {
 public:
  SocketOptions(int family, bool is_stream, TcpSettings tcp)
      : family_(family), is_stream_(is_stream), tcp_(tcp) {}

  /// Return false or nothing for an option that vgrid does not know. `set` throws CallError for a bad value.
  bool set(OptionName option, std::string_view value);
  std::optional<std::string> get(OptionName option) const;

  /// An integer option that vgrid knows.
  int operator[](OptionName option) const;
  const linger& lingering() const { return linger_; }
  StreamOptions for_stream() const;

 private:
  bool applies(int level) const;

  int family_;
  bool is_stream_;
  TcpSettings tcp_;
  std::map<OptionName, int> numbers_;
  linger linger_{};
  std::string device_;
};

}  // namespace vgrid
