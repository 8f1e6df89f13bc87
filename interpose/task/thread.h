// What vgrid keeps about a guest thread. The kernel keeps the rest.
#pragma once

#include <list>

#include "core/event_queue.h"
#include "interpose/storage/disks.h"
#include "interpose/task/busy_wait_state.h"
#include "interpose/task/credentials.h"
#include "interpose/task/deferred_effects.h"
#include "interpose/task/hold_point.h"
#include "interpose/task/host_model.h"
#include "interpose/task/process.h"
#include "interpose/trace/slice_alarm.h"
#include "interpose/trace/watcher.h"

namespace vgrid {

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

  Thread(std::shared_ptr<Process> owner, Tracee traced, pid_t guest, EventQueue& events, Owner host)
      : process(std::move(owner)), tracee(traced), guest_tid(guest), timer(events, host) {}

  /// As far as is known, others use memory that it uses.
  bool shares_memory() const { return process->threads.size() > 1 || process->sync_points->has_met_others(); }
  bool may_meet_others() const { return shares_memory() || process->sync_points->has_shared_mapping(); }
  bool is_leader() const { return tracee.tid() == process->pid; }
  /// A copy of one of its descriptors, or none with errno set.
  Fd borrow(int number) const;
  /// What holds the descriptors that it waits or polls for, if anything.
  const Call* borrower() const { return spin ? spin->borrower.get() : call(); }
  /// The system call that it is in, or null.
  Call* call() const { return held.call(); }
  /// `cpu_time`, and what it has had so far of the turn that it is still paying for.
  Duration cpu_time_now() const { return cpu_time + (work ? work->done() : 0s); }
  /// Until it has a place in line, it is behind all that have one.
  CoreClaim claim() const {
    return CoreClaim::of(priority, affinity, place_in_line.value_or(CoreClaim::kLastInLine));
  }
  /// Adds to the uncertain time of its job, in virtual CPU time.
  void add_uncertainty(const Uncertainty& more) const {
    if (process->tree) process->account().uncertain += more;
  }
  /// For each of its host's cores, whether it may run there.
  std::vector<bool> allowed_cores(int cores) const;
  /// The core that it is said to run on.
  int shown_core(int cores) const;

  std::shared_ptr<Process> process;
  Tracee tracee;
  pid_t guest_tid;
  /// Only the Scheduler changes this.
  State state = State::computing;
  Activity::State activity;
  Duration cpu_time{};
  /// These two mean the same as in Process.
  Duration system_time{};
  TimeSplit time_split;
  // Change these two through the Scheduler.
  Priority priority;
  CoreSet affinity;
  /// Orders SCHED_FIFO threads of one priority. It is given when the thread asks for a core, and lost when it
  /// waits or yields.
  std::optional<std::int64_t> place_in_line;
  /// Under `schedule: random`.
  struct {
    std::optional<std::int64_t> priority;
    std::optional<Instant> held_until;
    bool has_paused = false;
  } random;
  /// Whether it has yielded since its last wait.
  bool has_yielded = false;
  /// Used only in an ordinary user's run. Otherwise they are the kernel's.
  Credentials credentials;
  /// The TCP connection that it accepted or read from last.
  std::weak_ptr<StandIn> last_connection;

  HoldPoint held;
  /// Whether a signal may be pending. While it is false, /proc need not be read.
  bool maybe_signalled = false;
  /// A fatal signal has come in the middle of its turn, so it never reaches the call at which it is held.
  bool dies_before_call = false;
  /// What it is paying for with `work`.
  Duration cost_of_turn{};
  /// The parts of mapped files that it has touched and not yet waited for, and its wait for the present one.
  std::list<std::pair<InodeKey, Pages>> page_faults;
  std::shared_ptr<IoWait> fault_wait;
  /// Pending signals that its wait has seen and is not ended by.
  SignalSet signals_passed_over = 0;

  // What it is waiting for.
  std::unique_ptr<HostModel::Work> work;
  Timer timer;
  Wait::Also also = Wait::Also::nothing;
  std::uint64_t wait_number = 0;
  Watcher::Watch watch;
  std::optional<busywait::Spin> spin;
  /// While it spins: the point at which a CPU timer may be due.
  std::unique_ptr<HostModel::Work> until_cpu_timer;

  busywait::ThreadState busy_wait;
  /// Its present turn writes to the memory of another process, with `process_vm_writev`.
  bool has_written_to_others = false;
  DeferredEffects deferred;
  /// The latest time that it has read from the vDSO. Its next call must not take effect before that.
  Instant not_before{};
  /// Real CPU time since its last call or breakpoint, and the amount at which to look again whether it spins.
  Duration real_since_call{};
  Duration next_spin_check{};
  /// The real CPU time of its next slice that it has had early, which that turn is charged.
  Duration ran_ahead{};
  SliceAlarm alarm;
  SliceAlarm memory_alarm;
  /// It is in a ptrace stop between two of its own instructions, so vgrid may stop it once more to time that.
  bool may_stop_again = false;
  /// How many more turns count as those of a thread that uses up its slices.
  int long_turns_expected = 0;
  /// A SliceAlarm that rings during a system call is lost. So after a slice has overrun, the worker's own
  /// timer also watches this many more slices.
  int alarms_doubted = 0;
  /// Its measured time since it last waited for anything, or ended another's wait.
  Duration run_since_wait{};
  /// What `cpu_time` has gained since any thread last did real work. If the run turns out to be a deadlock,
  /// that is taken back.
  struct {
    Instant from{};
    Instant to{};
    Duration time{};
  } spun_in_vain;
  /// Its next slice, while that is kept short because it may be in a waiting loop that has no breakpoint.
  Duration brief_slice = Duration::max();
  /// Under `cpu: fixed`: until its next call, its time is measured after all.
  bool switched_by_force = false;
  /// The pause before an unforeseen blocking call is tried again.
  Duration retry_pause{};
};

}  // namespace vgrid
