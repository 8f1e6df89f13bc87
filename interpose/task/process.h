// What vgrid keeps about a guest process. The kernel keeps the rest.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/fd.h"
#include "core/measurements.h"
#include "interpose/busywait/sync_points.h"
#include "interpose/cpu/time_split.h"
#include "interpose/storage/page_set.h"
#include "interpose/task/cpu_clock_sum.h"
#include "interpose/task/fast_path_state.h"
#include "interpose/task/inode_key.h"
#include "interpose/task/job_tracker.h"
#include "interpose/task/process_tree.h"
#include "interpose/task/resource_limits.h"
#include "interpose/task/timers.h"
#include "interpose/trace/kernel.h"

namespace vgrid {

/// `struct sigaction` as the kernel takes it.
struct KernelSignalAction {
  std::uint64_t handler = 0;
  std::uint64_t flags = 0;
  std::uint64_t restorer = 0;
  SignalSet mask = 0;
};

/// A folder's entries, in the order in which guests get them under `cpu: fixed`.
struct FolderListing {
  struct Entry {
    off_t position;
    std::string name;
    unsigned char type;
  };
  InodeKey folder{};
  std::vector<Entry> entries;
};

/// Processes that share a limit on their memory, as those of a cgroup would.
struct MemoryGroup {
  Bytes limit;
  /// The real CPU time in which they cannot possibly have passed it.
  Duration safe_for{};
};

/// What fork copies.
struct InheritedState {
  /// Null for the host's init.
  std::shared_ptr<ProcessTree> tree;
  /// False until a job's own program runs: vgrid's launching takes no virtual time.
  bool charged = false;
  /// A signalfd's readiness depends on who polls it, so this process's polls must run in the guest.
  bool has_signalfd = false;
  /// vgrid's own traps raise these two signals, which can make the kernel forget their actions.
  KernelSignalAction segv_action;
  KernelSignalAction trap_action;
  KernelSignalAction& action_for(int signal) { return signal == SIGSEGV ? segv_action : trap_action; }
  /// Shared by the processes of one address space.
  std::shared_ptr<busywait::SyncPoints> sync_points = std::make_shared<busywait::SyncPoints>();
  fast::ProcessState fast;
  /// A seccomp filter of its own could kill it for the calls that the fast path makes.
  bool has_own_filter = false;
  ResourceLimits limits;
  /// Set by RLIMIT_RSS, in a job or service that has `limit_rss`.
  std::shared_ptr<MemoryGroup> memory_group;
  /// The files on a disk that it has mapped, by what its memory map shows for them.
  std::map<InodeKey, InodeKey> mapped_files;
  /// Some of those are not wholly cached. The fast path would not wait for the pages that it has touched.
  bool has_unread_mappings = false;
  /// The kernel has placed its program at random, as it does one that is set-uid.
  bool has_random_addresses = false;
  /// The job that it works for, if it is a service's process. JobTracker sets these two.
  std::optional<InstanceId> client;
  std::optional<JobRequest> request;

  // For the ProcessAccounting.
  bool has_sockets = false;
  std::string command;
  std::string program_hash;
};

struct Process : InheritedState {
  Process(const InheritedState& inherited, pid_t real, const ThreadStatus& status)
      : InheritedState(inherited),
        pid(real),
        guest_pid(status.guest_id),
        parent(status.parent),
        is_nested(status.is_nested) {}
  Process(const Process&) = delete;
  ~Process();

  /// Its real CPU time since the end of its last turn.
  Duration real_cpu_unseen(Kernel& kernel) const {
    return std::max(kernel.cpu_time(pid) - real_cpu_seen, 0ns);
  }
  /// A copy of one of its descriptors, or none with errno set.
  Fd borrow(int number) const;

  /// The name that `ps` shows.
  std::string program() const;
  /// Whether it has exited, or has been sent SIGKILL.
  bool is_dying() const;
  /// `cpu_time`, and what its threads have had so far of the turns that they are still paying for.
  Duration cpu_time_now() const;
  /// The job or service that its work counts for, and where that is counted. Init has neither.
  InstanceId instance() const { return client.value_or(tree->instance); }
  Account& account() const { return client ? tree->for_jobs[*client] : *tree; }

  pid_t pid;
  pid_t guest_pid;
  /// The real pid of its parent at birth.
  pid_t parent;
  bool is_nested;
  /// Oldest first, so the leader leads.
  std::vector<std::shared_ptr<Thread>> threads;
  /// The pages of those files that it has touched, by the files' numbers.
  std::map<std::uint64_t, PageSet> faulted_pages;
  bool is_tree_root = false;
  bool has_had_children = false;
  /// Another process has the same table of descriptors, and may close them.
  bool shares_descriptors = false;
  /// A stop signal has been taken, and no SIGCONT sent since.
  bool stopping = false;
  /// The signals that were pending when `Signals::check_async` last looked.
  SignalSet async_signals_seen = 0;
  /// The threads that it has attached to with ptrace, and whether it has waited for each.
  std::map<pid_t, bool> attached;
  /// The thread that vfork holds until this process calls exec or exits.
  std::weak_ptr<Thread> vfork_parent;

  Instant started{};
  Duration uptime_at_start{};
  /// Virtual CPU time.
  Duration cpu_time{};
  /// The part of it that was charged as system time. CpuUsage adds the kernel's part of measured turns.
  Duration system_time{};
  TimeSplit time_split;
  /// The kernel's part of its measured turns, as last sampled.
  double kernel_part = 0;
  /// Of the children that it has waited for.
  CpuTimes children_cpu_time;
  /// The real CPU clock at the end of its last turn.
  Duration real_cpu_seen{};
  /// Set once it has had many threads.
  std::optional<CpuClockSum> cpu_clock_sum;
  ProcessTimers timers;
  fast::DescriptorGrants descriptors;
  /// As they were when the MemoryLimit last looked.
  std::uint64_t faults_seen = 0;
  std::uint64_t pages_seen = 0;
  Duration cpu_seen_by_group{};
  /// What `uncached_share` found last, and the process's real CPU time then.
  double uncached_share = 0;
  Duration cpu_at_uncached_share{};
  /// What it is reading from /proc, by descriptor, so that the pieces of one reading fit together.
  std::map<int, std::string> proc_snapshots;
  /// The same for the folders that it is listing.
  std::map<int, FolderListing> listings;
  /// What it has written to /grid/event since the last NUL.
  std::string unfinished_event;

  // For the ProcessAccounting. `activity` is unset for init, and for all processes if nothing is recorded.
  std::uint64_t number = 0;
  std::optional<std::uint64_t> parent_number;
  std::optional<Activity> activity;
};

}  // namespace vgrid
