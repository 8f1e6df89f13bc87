// A private Open vSwitch with the userspace datapath. Each guest has a bridge, whose own port is the
// worker's.
#pragma once

#include "core/subprocess.h"

namespace vgrid::vm {

class Switch {
 public:
  Switch();

  /// Returns a socket on the bridge's own port.
  Fd add_bridge(const std::string& name, Bytes mtu);
  void remove_bridge(const std::string& name);

 private:
  std::optional<Subprocess> database_;
  std::optional<Subprocess> daemon_;
};

}  // namespace vgrid::vm
