// The grid's network: a Transport for each host.
#pragma once

#include <memory>

#include "core/event_queue.h"
#include "core/transport.h"
#include "grid/experiment.h"

namespace vgrid {

class Network {
 public:
  virtual ~Network() = default;
  virtual Transport& transport(HostId host) = 0;
};

/// Every packet through ns-3. ns-3 has global state, so a process can have one of these at a time.
std::unique_ptr<Network> make_packet_network(const Grid& grid, std::uint64_t seed, EventQueue& events);

}  // namespace vgrid
