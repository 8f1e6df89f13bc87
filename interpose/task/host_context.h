// What every part of the interposer needs of its host: its identity, its time and the way to wake its
// threads.
//
// All else, such as signals, sockets and files, is in objects of their own. Each is given to those who need
// it.
#pragma once

#include "core/random.h"
#include "interpose/cpu/clocks.h"
#include "interpose/cpu/fixed_accounting.h"
#include "interpose/task/descriptor_cache.h"
#include "interpose/task/guest_file.h"
#include "interpose/task/host_model.h"
#include "interpose/task/replay_log.h"
#include "interpose/task/thread_scheduler.h"
#include "interpose/task/timers.h"
#include "interpose/task/worker.h"

namespace vgrid {

class HostContext {
 public:
  HostContext(Worker& shared, HostModel& host_model, dev_t device_of_proc);
  HostContext(const HostContext&) = delete;

  const HostFacts& facts() const { return model.facts(); }
  Instant now() const { return worker.events.now(); }
  /// Since 1970.
  Duration date() const { return clocks.date(now()); }
  /// What a time on the machine's core takes on one of this host's.
  Duration at_speed(Duration time) const { return scaled(time, 1 / facts().speed); }
  /// The part of a core that a thread gets, or would get if it were to run now.
  double rate_of(const Thread& thread) const;

  CpuAccounting& accounting() {
    if (worker.settings.cpu == CpuMode::fixed) return fixed_accounting_;
    return worker.measured_accounting;
  }
  /// The same, but the measured one for a thread whose `switched_by_force` is set.
  CpuAccounting& accounting_for(const Thread& thread);
  FixedAccounting& fixed_accounting() { return fixed_accounting_; }

  /// The scheduler is made last, as it needs most other parts, and enters itself here.
  void set_scheduler(ThreadScheduler& scheduler) { scheduler_ = &scheduler; }
  ThreadScheduler& scheduler() const { return *scheduler_; }

  bool is_in_shared_folder(const GuestFile& file) const {
    return file.status().st_dev == shared_device && S_ISREG(file.status().st_mode) &&
           file.link().starts_with("/grid/shared/");
  }

  /// Warns of what a program has done, naming only the first host on which that program does it.
  void warn(const Process& process, const std::string& text) const;

  Worker& worker;
  HostModel& model;
  /// Change these through the Timekeeper.
  Clocks clocks;
  HostTimers timers{worker.events, facts().owner, clocks};
  /// They start as in `facts()`, and root may change them until the next boot.
  NetSettings net_settings = facts().net;
  /// The source of all random bytes that guests get.
  RandomStream random;
  DescriptorCache descriptors{worker.settings.descriptors_kept_by_host};
  /// Set in a recorded run and in a replay.
  std::optional<ReplayLog> log;
  /// The device number of the host's /proc.
  const dev_t proc_device;
  /// That of /grid/shared.
  dev_t shared_device = 0;
  /// It has mounted a file system whose files must be fetched before they are read.
  bool has_remote_files = false;

 private:
  FixedAccounting fixed_accounting_;
  ThreadScheduler* scheduler_ = nullptr;
};

}  // namespace vgrid
