// Puts ns-3's events into the worker's queue, so that packets and guests share one clock and one order.
#pragma once

#include <ns3/nstime.h>

#include "core/event_queue.h"

namespace vgrid::packet {

inline ns3::Time to_ns3(Duration span) { return ns3::TimeStep(span.count()); }
inline Duration from_ns3(const ns3::Time& span) { return Duration(span.GetTimeStep()); }

/// While one of these exists, `ns3::Simulator` works on `events`.
class SimulatorBinding {
 public:
  explicit SimulatorBinding(EventQueue& events);
  SimulatorBinding(const SimulatorBinding&) = delete;
  ~SimulatorBinding();
};

}  // namespace vgrid::packet
