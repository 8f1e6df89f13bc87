// The options that a guest has set on an Internet socket, with Linux's defaults and checks.
#pragma once

#include <sys/socket.h>

#include <map>
#include <optional>
#include <string>

#include "core/transport.h"
#include "interpose/net/option_table.h"

namespace vgrid {

constexpr int kLoopbackIndex = 1;
constexpr int kEthernetIndex = 2;

class SocketOptions {
 public:
  SocketOptions(int family, int protocol, TcpSettings tcp)
      : family_(family), protocol_(protocol), tcp_(tcp) {}

  /// Return false or nothing for an option that vgrid refuses. `set` throws CallError for a bad value.
  bool set(OptionName option, std::string_view value);
  std::optional<std::string> get(OptionName option) const;

  /// An integer option that vgrid knows.
  int operator[](OptionName option) const;
  linger lingering() const;
  /// The index of the interface that it is bound to, or 0.
  int interface() const { return (*this)[{SOL_SOCKET, SO_BINDTOIFINDEX}]; }
  StreamOptions for_stream() const;

 private:
  bool applies(int level) const;
  void set_bytes(OptionName option, std::string_view value);
  void set_number(const OptionSpec& spec, int number);

  int family_;
  int protocol_;
  TcpSettings tcp_;
  std::map<OptionName, int> numbers_;
  std::map<OptionName, std::string> bytes_;
};

}  // namespace vgrid
