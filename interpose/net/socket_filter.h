// A classic BPF program that a guest has attached to a socket. The machine's kernel checks and runs it, on a
// pair of Unix sockets through which each packet is sent.
#pragma once

#include <sys/socket.h>

#include "core/fd.h"
#include "interpose/net/option_table.h"

namespace vgrid {

class SocketFilter {
 public:
  static constexpr OptionName kAttach{SOL_SOCKET, SO_ATTACH_FILTER};

  static bool is_changed_by(OptionName option);
  /// The value for `kAttach` is the program's instructions. Throws CallError as Linux would.
  /// Returns false for a program that asks for more than a packet's bytes, such as its interface.
  bool change(OptionName option, std::string_view value);

  explicit operator bool() const { return static_cast<bool>(pair_.first); }
  /// How many bytes of the packet to keep. With 0, it is dropped.
  std::size_t kept_of(std::string_view packet) const;

 private:
  FdPair pair_;
  bool is_locked_ = false;
};

}  // namespace vgrid
