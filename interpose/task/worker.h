// What the hosts of one worker share: its event queue, the run's settings and its records.
#pragma once

#include <filesystem>
#include <set>

#include "core/call_costs.h"
#include "core/cpu_mode.h"
#include "core/descriptor_store.h"
#include "core/event_queue.h"
#include "core/recorder.h"
#include "interpose/cpu/measured_accounting.h"
#include "interpose/task/job_tracker.h"
#include "interpose/task/lock_waiters.h"
#include "interpose/task/programs.h"
#include "interpose/task/stand_in.h"
#include "interpose/trace/kernel.h"
#include "interpose/trace/watcher.h"

namespace vgrid {

/// What the schedulers tell the coordinator, so that it can recognise a deadlock or a livelock.
struct Liveness {
  Instant last_turn{};
  /// The threads that are parked in a waiting loop.
  int threads_spinning = 0;
  /// The timers of threads whose last timeout led only to the next.
  std::size_t repeated_timeouts = 0;
  /// Counts the turns that have taken virtual time, and the processes that have started.
  std::uint64_t progress = 0;
  /// The call that was handled last.
  struct {
    HostId host;
    pid_t thread;
    int number = -1;
  } last_call{};
};

struct Worker {
  struct Settings {
    CpuMode cpu;
    std::uint64_t seed;
    Date start;
    /// In an ordinary user's run the kernel knows one user id, and vgrid keeps the guests'.
    bool keeps_ids;
    bool has_peers;
    /// The speed of this machine's core, against the one that `speed` refers to.
    double machine_speed;
    /// The most spans of a series. With none, nothing is measured.
    std::size_t detail;
    bool allows_fast_path;
    /// Whether the iterations of a waiting loop that makes calls may be skipped.
    bool skips_loops;
    /// On this machine's core.
    CallCosts call_costs;
    Instant limit;
    /// RLIMIT_NOFILE, and the size of each host's DescriptorCache.
    std::size_t descriptor_limit = SIZE_MAX;
    std::size_t descriptors_kept_by_host = 0;
    bool has_random_schedule = false;
    /// The folder of the record that the run writes, or replays.
    std::optional<std::filesystem::path> record;
    bool is_replay = false;

    /// Whether guests must see nothing that differs from run to run.
    bool must_repeat() const { return cpu == CpuMode::fixed || record; }
  };

  Worker(EventQueue& queue, Recorder& sink, const Settings& chosen, Kernel& of_guests = Kernel::real())
      : events(queue), recorder(sink), settings(chosen), kernel(of_guests) {}

  /// Runs the next event, and wakes the guests for which it made a descriptor ready.
  void step() {
    ++steps;
    own_descriptors.make_room();
    events.run_next();
    watcher.dispatch_if_touched();
  }

  /// Does a piece of `idle_work`. Returns false if there is none.
  bool use_idle_time() {
    if (idle_work.empty()) return false;
    if (!idle_work.begin()->second()) idle_work.erase(idle_work.begin());
    return true;
  }

  EventQueue& events;
  Recorder& recorder;
  const Settings settings;
  Kernel& kernel;
  /// For the files that only the worker has open, and that there are some of for each host.
  DescriptorStore own_descriptors{settings.descriptor_limit};
  Watcher watcher;
  MeasuredAccounting measured_accounting{settings.call_costs};
  StandIns stand_ins;
  Programs programs{recorder};
  JobTracker jobs;
  LockWaiters lock_waiters;
  Liveness liveness;
  /// What threads can do while the worker waits for others, by their real ids. Each says whether it has more.
  std::map<pid_t, std::function<bool()>> idle_work;
  /// Takes the text that a guest has given to `vgrid-event`, and returns when all workers will have it.
  /// Throws InputError for one that is no event.
  std::function<Instant(HostId, const std::string&)> submit_event;
  /// The warnings that have been given, each with its program.
  std::set<std::pair<std::string, std::string>> warned;
  /// Before this time, nothing will happen but what is in `events`. It is set for each step.
  Instant horizon{};
  /// The run has ended and its services are being stopped, which the records leave out.
  bool is_stopping = false;
  /// Numbers the waits of all threads, so that waiters can be woken in the order of their arrival.
  std::uint64_t waits_begun = 0;
  /// Counts the calls that may change the flags or the timeouts of an open file.
  std::uint64_t file_settings_changes = 0;
  std::uint64_t steps = 0;
};

}  // namespace vgrid
