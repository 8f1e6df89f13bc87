// Decides when each thread of a host has its turn.
//
// A turn runs at one instant of virtual time, and ends with the thread held at its next call. The CPU model
// then works off what the turn cost, and only when that is paid does the call take effect: its handler is
// asked, and either releases the thread into its next turn or lets it wait.
//
// No guest thread ever sleeps in the kernel. Each waits for the reply to a seccomp notification, is in a
// ptrace stop, or the one that runs. So after a turn nothing moves by itself, and `settle` can find all whom
// it has woken by looking at signals, at descriptors, and at the memory that spinning threads read.
#pragma once

#include <map>

#include "interpose/sched/busy_waits.h"
#include "interpose/sched/parked_threads.h"
#include "interpose/sched/process_lifecycle.h"
#include "interpose/sched/random_schedule.h"
#include "interpose/sched/slices.h"
#include "interpose/sched/turn_runner.h"
#include "interpose/task/memory_limit.h"

namespace vgrid {

class Scheduler final : public ThreadScheduler {
 public:
  struct Parts {
    const ProcessTable& table;
    ProcessLifecycle& lifecycle;
    Signals& signals;
    MemoryLimit& memory;
    ProcessAccounting& process_accounting;
    Slices& slices;
    busywait::BusyWaits& busy_waits;
    TurnRunner& turns;
    /// Asks the handler of a call.
    std::function<Outcome(Call&)> dispatch;
  };

  Scheduler(HostContext& host, Parts parts) : host_(host), parts_(std::move(parts)) {
    host.set_scheduler(*this);
    if (host.worker.settings.has_random_schedule) random_.emplace(host);
  }
  Scheduler(const Scheduler&) = delete;
  ~Scheduler() override;  // NOLINT(bugprone-exception-escape)

  void start(Thread& thread, Instant time) override;
  void wake(Thread& thread) override;
  void wake_from_futex(Thread& thread) override;
  void signal_in_turn(Thread& thread, bool is_fatal) override;
  void compute_until(Thread& thread, Instant time, Duration system) override;
  void withdraw(Thread& thread) override;
  void child_changed(const Process* parent) override;
  void terminal_used() override;
  void locks_may_be_free() override { unlocked_ = true; }
  void activity() override;
  void memory_changed() override;
  void settle() override;

  // These two apply at once to a thread that is computing or spinning.
  void set_priority(Thread& thread, const Priority& priority);
  void set_affinity(Thread& thread, CoreSet affinity);

  /// Those of its threads that are parked with descriptors borrowed poll again, and let go of them.
  void descriptors_changed(const Process& process);
  /// After a deadlock: takes back what threads have spun since `end`.
  void end_at(Instant end);

  // On a host with a disk, these find and wait for the mapped pages that a thread has touched.
  std::function<void(Thread&)> after_turn;
  std::function<bool(Thread&)> awaits_disk;

 private:
  void take_effect(Thread& thread);
  bool advance_by_emulation(Thread& thread);
  void follow_up(Thread& thread, TurnResult turn);
  void learn_from_recorded_turn(Thread& thread, Duration measured);
  Duration charge(Thread& thread, const Charge& charge);
  CoreClaim line_up(Thread& thread);
  void renew_claim(Thread& thread);
  void compute(Thread& thread, Duration time);
  void park(Thread& thread);
  void stay_parked(Thread& thread);
  void unpark(Thread& thread, bool by_itself);
  void watch_cpu_timers(Thread& thread);
  bool release_waiters(Thread* writer, busywait::ParkedThreads::Writes writes, Duration time);
  void retry_waits();
  void begin_wait(Thread& thread, const Wait& wait);
  void set_timeout(Thread& thread, Instant time);
  void resume_timeouts();
  bool watch_files(Thread& thread, const Wait& wait);
  void end_wait(Thread& thread);
  void stop_computing(Thread& thread, Duration time);

  HostContext& host_;
  Parts parts_;
  std::optional<RandomSchedule> random_;
  /// By the order in which their waits began.
  std::map<std::uint64_t, Thread*> awaiting_child_;
  std::map<std::uint64_t, Thread*> awaiting_terminal_;
  std::map<std::uint64_t, Thread*> awaiting_activity_;
  std::map<std::uint64_t, Thread*> awaiting_unlock_;
  std::int64_t places_given_ = 0;
  /// The idle cores that the present call has started sleepers on.
  int cores_woken_ = 0;
  bool unlocked_ = false;
};

}  // namespace vgrid
