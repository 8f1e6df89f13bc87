// One turn: a released thread runs, in real time, until it is held again. Virtual time stands still.
#pragma once

#include "interpose/cpu/accounting.h"
#include "interpose/sched/busy_waits.h"
#include "interpose/sched/fast_path.h"
#include "interpose/sched/process_lifecycle.h"
#include "interpose/sched/slice_inspector.h"
#include "interpose/sched/slices.h"
#include "interpose/sched/turn_runner.h"
#include "interpose/task/memory_limit.h"
#include "interpose/trace/tracee_waiter.h"

namespace vgrid {

/// The parts of a host that a turn may involve.
struct TurnParts {
  HostContext& host;
  const SeccompListener& listener;
  WorkerCore& core;
  ProcessLifecycle& lifecycle;
  Signals& signals;
  MemoryLimit& memory;
  ProcessAccounting& process_accounting;
  Slices& slices;
  busywait::BusyWaits& busy_waits;
  /// Null where the fast path is off.
  fast::FastPath* fast_path = nullptr;
  CallLog log_call;
  /// Is told of a thread that is stopped at a signal which will kill it with a core dump.
  std::function<void(Thread&, int signal)> note_crash;
  /// How many arguments a call has.
  std::size_t (*count_arguments)(int number) = nullptr;
};

class Turn {
 public:
  using End = TurnEnd;
  using Result = TurnResult;

  struct Terms {
    /// The real CPU time after which the thread is stopped.
    Duration slice;
    /// It goes on into further slices up to this time, if it is found at work after each.
    Duration longest{};
    /// What the call that it comes from is charged, and the overhead that is known beforehand.
    Duration calls{};
    Duration overhead{};
    /// A SliceAlarm is set for the end of the slice.
    bool has_alarm = false;
    /// It is released by a reply to a seccomp notification, and not from a ptrace stop.
    bool was_at_call_entry;
    /// If either of the next two is set, the thread has been told to stop at once: for the emulator, or to
    /// map this descriptor for the fast path.
    bool stops_at_once = false;
    std::optional<int> maps_pages_from;
  };

  /// The turn takes the continuation out of `outcome`.
  Turn(TurnParts& parts, Thread& thread, Outcome& outcome, const Terms& terms);

  /// Releases the thread as that outcome says, and waits until it is held again.
  Result run();

 private:
  using Ending = std::optional<End>;

  void release();
  void end_call(const Outcome& outcome);
  void log_kernels_result();
  Ending on_call(const SeccompListener::Notification& arrival);
  Ending on_stops();
  Ending on_deadline();
  Ending on_stop(const Stop& stop);
  Ending on_death(int wait_status);
  Ending on_pause(bool group_stop);
  Ending finish_try();
  template <class Action>
  void unmeasured(Action action);
  void on_exec();
  Ending go_on(int signal = 0);
  bool go_on_with_call(Registers& registers) const;

  // turn_signals.cpp
  bool must_finish_fast_call(int signal);
  Ending on_signal(int signal);
  Ending on_trap(const siginfo_t& info);
  void restore_handler(int signal);

  // turn_slice_end.cpp
  Ending finish_slice(Duration overhead);
  Ending end_measured_slice(Duration ran, bool is_due);
  void note_spin(const busywait::Inspection& inspection, Duration own);
  Ending end_after(const busywait::Inspection& inspection);
  Ending finish_free_slice();
  bool must_be_switched() const;

  // turn_record.cpp
  bool is_recorded() const { return host_.log && !is_fixed() && !host_.log->is_abandoned(); }
  void begin_record();
  Ending finish_recorded_slice(Duration ran, bool is_due);
  void warn_of_polling() const;
  Ending cut_in_loop();
  std::optional<Ending> on_sought_trap();
  void end_record();

  bool is_fixed() const { return host_.worker.settings.cpu == CpuMode::fixed; }
  void open_fast_path();
  void close_fast_path();
  bool prolong_for_fast_call();
  void note_rings(int count);
  void add_overhead(Duration overhead);
  void start_slice(RealClock::time_point now);
  Duration used() const { return process_.real_cpu_unseen(host_.worker.kernel); }
  Charge charge(End end);

  TurnParts& parts_;
  HostContext& host_;
  WorkerCore& core_;
  Thread& thread_;
  Process& process_;
  const Outcome& released_by_;
  Outcome::Continuation continuation_;
  bool cannot_block_;
  bool exits_alone_;
  CpuAccounting& accounting_;
  Terms terms_;
  RealClock::time_point started_ = RealClock::now();
  /// Set where the worker spends time on the thread after it has stopped.
  std::optional<RealClock::time_point> ended_;
  RealClock::time_point deadline_;
  /// Why the thread has been told to stop, if it has.
  enum class Asked { no, slice_over, asleep, emulation, map_pages } asked_ = Asked::no;
  bool rewound_ = false;
  /// The call that the thread is known to make before it runs any of its own code.
  std::optional<Request> expected_call_;
  TurnFacts facts_;
  /// Time that was spent in a waiting loop, or may have been.
  Duration in_spin_{};
  Duration used_at_last_check_{};
  Duration used_at_last_slice_{};
  Result result_{};
  /// A call that the kernel is running, and whose result is to be shown.
  std::unique_ptr<Call> shown_call_;
  RecordedTurn record_;
  /// In a replay, the byte of code under the `int3` by which the turn's cut is sought.
  std::optional<char> sought_code_;
};

// Runs an action that makes the thread work for vgrid, such as an injected call, and keeps that time out of
// its charge.
template <class Action>
void Turn::unmeasured(Action action) {
  const Duration before = used();
  action();
  const Duration spent = used() - before;
  facts_.overhead += spent;
  used_at_last_slice_ += spent;
}

}  // namespace vgrid
