// The files of /proc that would show the machine or real time, as a virtual host has them.
#pragma once

#include "interpose/fs/host_files.h"
#include "interpose/fs/proc_constants.h"
#include "interpose/task/call.h"
#include "interpose/task/cpu_usage.h"
#include "interpose/task/memory_limit.h"

namespace vgrid {

class HostSockets;

/// What those files are made from.
struct ProcFs {
  HostContext& host;
  const ProcessTable& processes;
  CpuUsage& cpu_usage;
  const MemoryLimit& memory;
  HostFiles& files;
  HostSockets& sockets;
};

/// Nothing for a file that the kernel's own text serves. Unless that is known to be constant, the run is then
/// marked as not repeatable.
std::optional<std::string> virtual_proc_text(const ProcFs& proc, const GuestFile& file);

/// The same for a file under /proc/PID.
std::optional<std::string> virtual_process_text(const ProcFs& proc, const ProcPath& path,
                                                const GuestFile& file);

/// All of the kernel's text, whatever the file's position.
std::string kernel_text(const GuestFile& file);
/// That text with each number at zero, for counters that stand among words.
std::string numbers_at_zero(const ProcFs& proc, const GuestFile& file);

}  // namespace vgrid
