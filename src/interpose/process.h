// What vgrid keeps about guest processes and threads. The kernel keeps the rest.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "core/event_queue.h"
#include "core/measurements.h"
#include "core/uncertainty.h"
#include "interpose/activity.h"
#include "interpose/busywait/sync_points.h"
#include "interpose/busywait/thread_state.h"
#include "interpose/call.h"
#include "interpose/cpu/time_split.h"
#include "interpose/credentials.h"
#include "interpose/fast/standing.h"
#include "interpose/gate/slice_alarm.h"
#include "interpose/gate/watcher.h"
#include "interpose/host_model.h"
#include "interpose/job_tracker.h"
#include "interpose/resource_limits.h"
#include "interpose/timers.h"

namespace vgrid {

/// What some processes have used.
struct Account : Usage {
  std::optional<Activity> activity;
};

/// The processes that descend from one start of a job or service.
struct Lineage : Account {
  InstanceId instance{};
  bool is_service = false;
  std::function<void(int wait_status)> first_exited;
  std::function<void(int wait_status)> last_exited;
  /// A service's processes that work for jobs are counted here instead.
  std::map<InstanceId, Account> for_jobs;
  /// When its job's timeout is reached.
  Instant deadline = kNever;
  int alive = 0;
};

/// Which processes of a lineage a signal is for.
enum class Whom { all, first };

/// `struct sigaction` as the kernel takes it.
struct KernelSignalAction {
  std::uint64_t handler = 0;
  std::uint64_t flags = 0;
  std::uint64_t restorer = 0;
  SignalSet mask = 0;
};

/// What fork copies.
struct Heritage {
  /// Null for the host's init.
  std::shared_ptr<Lineage> lineage;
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
  fast::Standing fast;
  /// A seccomp filter of its own could kill it for the calls that the fast path makes.
  bool has_own_filter = false;
  ResourceLimits limits;
  /// The job that it works for, if it is a service's process. JobTracker sets these two.
  std::optional<InstanceId> client;
  std::optional<JobRequest> request;

  // For the Chronicle.
  bool has_sockets = false;
  std::string command;
  std::string program_hash;
};

struct Process : Heritage {
  Process(const Heritage& heritage, pid_t real, const ThreadStatus& status)
      : Heritage(heritage),
        pid(real),
        guest_pid(status.guest_id),
        parent(status.parent),
        is_nested(status.is_nested) {}
  Process(const Process&) = delete;
  ~Process();

  /// A copy of one of its descriptors, or none with errno set.
  Fd borrow(int number) const;

  /// The name that `ps` shows.
  std::string program() const;
  /// The job or service that its work counts for, and where that is counted. Init has neither.
  InstanceId instance() const { return client.value_or(lineage->instance); }
  Account& account() const { return client ? lineage->for_jobs[*client] : *lineage; }

  pid_t pid;
  pid_t guest_pid;
  /// At birth.
  pid_t parent;
  bool is_nested;
  /// Oldest first, so the leader leads.
  std::vector<std::shared_ptr<Thread>> threads;
  bool first_of_lineage = false;
  bool has_had_children = false;
  /// A stop signal has been taken, and no SIGCONT sent since.
  bool stopping = false;
  /// Those that were pending when `Signals::notice_async` last looked.
  SignalSet signals_noticed = 0;
  /// The threads that it has attached to with ptrace, and whether it has waited for each.
  std::map<pid_t, bool> attached;
  /// The thread that vfork holds until this process calls exec or exits.
  std::weak_ptr<Thread> vfork_parent;

  Instant started{};
  /// Virtual CPU time.
  Duration cpu_time{};
  /// The part of it that was charged as system time. CpuUsage adds the kernel's part of measured turns.
  Duration system_time{};
  TimeSplit time_split;
  /// That part, as last sampled.
  double kernel_part = 0;
  /// Of those that it has waited for.
  CpuTimes children_cpu_time;
  /// The real CPU clock at the end of its last turn.
  Duration real_cpu_seen{};
  ProcessTimers timers;
  fast::Allowance allowance;
  /// As they were when the MemoryLimit last looked.
  std::uint64_t faults_seen = 0;
  std::uint64_t pages_seen = 0;
  /// What `uncached_share` found last, and the process's real CPU time then.
  double uncached_share = 0;
  Duration cpu_at_uncached_share{};
  /// What it is reading from /proc, by descriptor, so that the pieces of one reading fit together.
  std::map<int, std::string> proc_snapshots;
  /// The same for the folders that it is listing.
  std::map<int, FolderListing> listings;

  // For the Chronicle. Init has no activity, and no process has where nothing is recorded.
  std::uint64_t number = 0;
  std::optional<std::uint64_t> parent_number;
  std::optional<Activity> activity;
};

struct Thread : std::enable_shared_from_this<Thread> {
  enum class State {
    /// Its turn has run, and the CPU model is working the time off.
    computing,
    waiting,
    spinning,
    /// Until SIGCONT.
    suspended,
    vforking,
    /// Dead, or a leader that waits for its threads to be.
    gone,
  };

  Thread(std::shared_ptr<Process> owner, pid_t tid, pid_t guest, EventQueue& events, Owner host)
      : process(std::move(owner)), tracee(tid), guest_tid(guest), timer(events, host) {}

  /// As far as is known, others use memory that it uses.
  bool shares_memory() const { return process->threads.size() > 1 || process->sync_points->has_met_others(); }
  bool is_leader() const { return tracee.tid() == process->pid; }
  /// A copy of one of its descriptors, or none with errno set.
  Fd borrow(int number) const;
  /// What holds the descriptors that it waits or polls for, if anything.
  const Call* borrower() const { return spin ? spin->borrower.get() : call.get(); }
  /// Until it has a place in line, it is behind all that have one.
  CoreClaim claim() const {
    return CoreClaim::of(priority, affinity, place_in_line.value_or(CoreClaim::kLastInLine));
  }
  /// Adds to the uncertain time of its job, in virtual CPU time.
  void doubt(const Uncertainty& more) const {
    if (process->lineage) process->account().uncertain += more;
  }
  /// For each of its host's cores, whether it may run there.
  std::vector<bool> allowed_cores(int cores) const;
  /// The core that it is said to run on.
  int shown_core(int cores) const;

  std::shared_ptr<Process> process;
  Tracee tracee;
  pid_t guest_tid;
  State state = State::computing;
  Activity::State activity;
  Duration cpu_time{};
  /// As for its process.
  Duration system_time{};
  TimeSplit time_split;
  // Change these two through the Scheduler.
  Priority priority;
  CoreSet affinity;
  /// Orders SCHED_FIFO threads of one priority. It is given when the thread asks for a core, and lost when it
  /// waits or yields.
  std::optional<std::int64_t> place_in_line;
  /// Since its last wait.
  bool has_yielded = false;
  /// Used only in an ordinary user's run. Otherwise they are the kernel's.
  Credentials credentials;
  /// The TCP connection that it accepted or read from last.
  std::weak_ptr<StandIn> last_connection;

  /// Set while it is at the door. Otherwise it is in a ptrace stop.
  std::optional<Door::Ticket> ticket;
  std::unique_ptr<Call> call;
  /// A call that a signal has interrupted. If no handler runs, it comes back and keeps its deadline.
  std::unique_ptr<Call> interrupted_call;
  /// Set while a sequel holds it: the sequel, bound to the kernel's result.
  std::function<Outcome(Call&)> holder;
  /// To be completed when it resumes, with the time as it is then.
  std::optional<Instruction> trapped;
  /// Whether a signal may be pending. While it is false, /proc need not be read.
  bool maybe_signalled = false;
  /// Pending signals that its wait has seen and is not ended by.
  SignalSet signals_passed_over = 0;

  // What it is waiting for.
  std::unique_ptr<HostModel::Work> work;
  Timer timer;
  Wait::Also also = Wait::Also::nothing;
  std::uint64_t wait_number = 0;
  std::vector<Watcher::Watch> watches;
  std::optional<busywait::Spin> spin;
  /// While it spins: the point at which a CPU timer may be due.
  std::unique_ptr<HostModel::Work> until_cpu_timer;

  busywait::ThreadState busy_wait;
  /// Holds back a socket that it wrote to in its last turn, until the work before the write is done.
  std::shared_ptr<void> early_write;
  std::unique_ptr<HostModel::Work> until_write;
  /// The latest time that it has told by itself.
  Instant not_before{};
  /// Real CPU time since its last call or breakpoint, and the amount at which to look again whether it spins.
  Duration real_since_call{};
  Duration next_spin_check{};
  SliceAlarm alarm;
  SliceAlarm memory_alarm;
  /// It is in a ptrace stop between two of its own instructions, and nothing is lost if it is put into
  /// another.
  bool may_stop_again = false;
  /// How many more turns count as those of a thread that uses up its slices.
  int long_turns_expected = 0;
  /// An alarm that falls in a system call is lost. After a late slice, the worker's timer backs up so many
  /// more.
  int alarms_doubted = 0;
  /// Its measured time since it last waited for anything, or ended another's wait.
  Duration run_since_wait{};
  /// What `cpu_time` has gained since the worker's `last_turn`, in loops that wake only to look at the clock.
  struct {
    Instant from{};
    Instant to{};
    Duration time{};
  } spun_in_vain;
  /// Its next slice, while it may spin again unseen.
  Duration brief_slice = Duration::max();
  /// Under `cpu: fixed`: until its next call, its time is measured after all.
  bool switched_by_force = false;
  /// The pause before an unforeseen blocking call is tried again.
  Duration retry_pause{};
};

}  // namespace vgrid
