// The parts of a host that a handler can ask for, by naming them as its parameters.
#pragma once

#include <tuple>

#include "interpose/task/call.h"

namespace vgrid {

class CpuUsage;
class Futexes;
class HostFiles;
class HostSockets;
class MemoryLimit;
class ProcessLifecycle;
class ProcessTable;
class Scheduler;
class Signals;
class Timekeeper;
class TraceeWaiter;
struct ProcFs;
namespace netlink {
class HostNetlink;
}
namespace nfs {
class Mounts;
}

using HostParts = std::tuple<ProcessTable&, ProcessLifecycle&, Scheduler&, Signals&, Futexes&, CpuUsage&,
                             MemoryLimit&, HostSockets&, netlink::HostNetlink&, HostFiles&, ProcFs&,
                             SeccompListener&, TraceeWaiter&, Timekeeper&, nfs::Mounts&>;

/// A function that takes a call and some of those parts.
class Handler {
 public:
  template <class... Needed>
  Handler(Outcome (*function)(Call&, Needed&...))
      : function_([function](Call& call, [[maybe_unused]] const HostParts& parts) {
          return function(call, std::get<Needed&>(parts)...);
        }) {}

  Outcome operator()(Call& call, const HostParts& parts) const { return function_(call, parts); }

 private:
  std::function<Outcome(Call&, const HostParts&)> function_;
};

}  // namespace vgrid
