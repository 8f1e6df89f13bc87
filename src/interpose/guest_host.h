// All that the interposer keeps for one running host. Handlers reach everything through it.
#pragma once

#include <csignal>
#include <set>

#include "core/random.h"
#include "core/transport.h"
#include "interpose/busywait/busy_waits.h"
#include "interpose/chronicle.h"
#include "interpose/clocks.h"
#include "interpose/cpu/fixed_accounting.h"
#include "interpose/cpu_usage.h"
#include "interpose/futexes.h"
#include "interpose/ipc_times.h"
#include "interpose/memory_limit.h"
#include "interpose/processes.h"
#include "interpose/scheduler.h"
#include "interpose/signals.h"
#include "interpose/slices.h"
#include "interpose/sockets/host_sockets.h"
#include "interpose/worker.h"

namespace vgrid {

class GuestHost {
 public:
  /// A host's init, traced and stopped, with the filter of `traps()` installed.
  struct Init {
    pid_t pid;
    Fd listener;
    /// Its number for an Internet socket, which answers questions about the host's interfaces.
    int interface_socket;
  };

  GuestHost(Worker& shared, HostModel& host_model, Transport& transport, Init init);
  GuestHost(const GuestHost&) = delete;

  const HostFacts& facts() const { return model.facts(); }
  Instant now() const { return worker.events.now(); }

  /// What a time on the machine's core takes on one of this host's.
  Duration at_speed(Duration time) const { return scaled(time, 1 / facts().speed); }

  CpuAccounting& accounting() {
    if (worker.settings.cpu == CpuMode::fixed) return fixed_accounting;
    return worker.measured_accounting;
  }
  CpuAccounting& accounting_for(const Thread& thread) {
    return thread.switched_by_force ? worker.measured_accounting : accounting();
  }

  /// What guests see of a file's device and inode numbers under `cpu: fixed`.
  InodeKey virtual_inode(const InodeKey& real) {
    return inode_numbers.of(real, worker.inodes.find(real).generation);
  }
  /// Since 1970.
  Duration date() const { return clocks.date(now()); }

  void kill(const Lineage& lineage, int signal, Whom whom);
  /// Kills every process but init.
  void kill_all();
  /// A copy of one of init's descriptors. They are kept there, as the worker's own are scarce.
  Fd borrow_from_init(int number) const;
  Duration cpu_time(const Account& account) const;
  /// One line for each thread of a lineage, saying what it waits for.
  std::vector<std::string> describe(const Lineage& lineage) const;
  /// Whether a thread waits for this file.
  bool awaits(const InodeKey& file) const;
  /// Warns of what a program has done, naming only the first host on which that program does it.
  void warn(const Process& process, const std::string& text) const;
  /// Notes a call that has come to its end.
  void trace(const Call& call, const Outcome& outcome) const {
    if (tracer) tracer(call, outcome);
  }

  Worker& worker;
  HostModel& model;
  Door door;
  int interface_socket;
  Clocks clocks;
  RandomStream random;
  FixedAccounting fixed_accounting{RandomStream(worker.settings.seed, "turns of " + facts().name)};
  HostSockets sockets;
  Chronicle chronicle{*this};
  busywait::BusyWaits busy_waits{*this};
  Slices slices{*this};
  Scheduler scheduler{*this};
  CpuUsage cpu_usage{*this};
  Signals signals{*this};
  Futexes futexes{scheduler};
  Processes processes{*this};
  MemoryLimit memory{*this};
  InodeNumbers inode_numbers;
  IpcTimes ipc_times;
  /// The device number of the host's /proc.
  dev_t proc_device;
  /// The pipes that guests are told are terminals, so that they flush each line.
  std::set<InodeKey> line_buffered;
  /// Terminals send signals of their own, so once one is in use more must be checked.
  bool uses_terminals = false;
  // For the fast path. The worker reads and writes these pipes itself.
  std::set<ino_t> stdio_inodes;
  pid_t last_runner = 0;
  int turns_in_a_row = 0;
  std::function<void(const Call&, const Outcome&)> tracer;
};

}  // namespace vgrid
