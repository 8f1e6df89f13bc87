// What a worker asks of the program `vgrid-vm`. An answer is `kDone` and a text, or else what went wrong.
#pragma once

#include "core/ids.h"
#include "grid/packed_vm_spec.h"

namespace vgrid::vm {

struct Blueprint {
  Ipv4 address;
  Bytes mtu;
  int cores = 1;
  Bytes memory;
  VmSpec spec;
  /// The machine's core for a stepped guest.
  int core = 0;
  bool keeps_ids = false;
};

struct SupervisorRequest {
  /// `start` brings the root of the host's view. Its answer has the descriptors of `Lines`, and any text if
  /// the guest has a share of modules.
  enum class Kind { start, stop, pause, resume, last_words };
  Kind kind = Kind::start;
  HostId host{};
  Blueprint blueprint;
};

constexpr std::string_view kDone = "done:";

VGRID_FIELDS(Blueprint, address, mtu, cores, memory, spec, core, keeps_ids)
VGRID_FIELDS(SupervisorRequest, kind, host, blueprint)

}  // namespace vgrid::vm
