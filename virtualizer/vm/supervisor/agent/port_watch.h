// Tells the worker when a port that it waits for is open. Linux gives no notice of that, so it looks again
// and again, less often the longer it has waited.
#pragma once

#include <set>

#include "virtualizer/vm/supervisor/agent/serial_port.h"

namespace vgrid::agent {

using Clock = std::chrono::steady_clock;

class PortWatch {
 public:
  explicit PortWatch(const SerialPort& line) : port_(line) {}

  void await(std::uint16_t port);
  Clock::time_point next_look() const { return ports_.empty() ? Clock::time_point::max() : next_look_; }
  void look();

 private:
  const SerialPort& port_;
  std::set<std::uint16_t> ports_;
  Clock::time_point since_;
  Clock::time_point next_look_;
};

}  // namespace vgrid::agent
