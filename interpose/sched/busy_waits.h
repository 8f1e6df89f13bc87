// Threads that wait by running a loop: on memory, on the clock, or on descriptors that they poll.
//
// Such a thread is parked. It keeps its core busy, but has no turn until its loop would go another way. Three
// things lead to a loop: the end of a slice, a row of idle calls, and a breakpoint where one was found
// before. The Scheduler asks this class what to do, and keeps the time.
#pragma once

#include "interpose/sched/idle_timeouts.h"
#include "interpose/sched/parked_threads.h"
#include "interpose/task/signals.h"

namespace vgrid::busywait {

class GuestEnvironment;

class BusyWaits {
 public:
  /// What a thread has done by emulation, in place of a turn.
  struct Advance {
    /// In nanoseconds of the machine's core.
    double cost = 0;
    double cost_of_calls = 0;
    /// The breakpoint that it began at.
    std::optional<std::uint64_t> site;
    SyncPolicy::Stop worth = SyncPolicy::Stop::useless;
    /// It was woken, and is parked where it was.
    bool has_stayed = false;
  };

  BusyWaits(HostContext& host, const Signals& signals) : host_(host), signals_(signals) {}

  /// For a call that is over, or an `rdtsc`. Returns whether the thread must be stopped as soon as it is
  /// released.
  bool note_call(Thread& thread, const Outcome& outcome);
  /// For a thread that is stopped at `rdtsc`. Returns whether the emulator will run that, and what comes
  /// next.
  static bool follows(Thread& thread);
  /// For a thread that does something other than wait.
  static void note_work(Thread& thread);

  /// For a thread whose turn has just ended, and will take `time` of the machine's core. If it ended in a
  /// waiting loop, the thread is parked now, before that time has passed. Other threads' turns run ahead
  /// meanwhile, so a later look at memory could not tell the writes before its arrival from those after.
  bool park_on_arrival(Thread& thread, Duration time);
  /// For a turn of a recorded run that has just ended, and has computed for `measured`. Returns whether to
  /// `watch_ahead`.
  bool note_recorded_turn(Thread& thread, Duration measured);
  /// For a thread in a ptrace stop that may be about to wait. Until it goes on, the words that it will read
  /// are watched, to find the stores by which others change them.
  void watch_ahead(Thread& thread);
  /// Parks or emulates a thread whose last turn is paid for, where that is due. Nothing if it must now really
  /// run. If it has been parked, its `spin` is set. Call `conclude` once it is known whether the advance has
  /// released anyone.
  std::optional<Advance> advance(Thread& thread);
  static void conclude(Thread& thread, const Advance& advance, bool has_released);

  /// Parked threads may keep counters in memory. This brings those that `thread` can read up to date.
  void prepare_for(const Thread& thread);
  /// Gives a thread that is in a ptrace stop the debug registers that it should run with.
  void set_debug_registers(Thread& thread);

  /// Gives a parked thread the state in which it is at `time`. Returns false if it may now spin
  /// again with neither a call nor a breakpoint to show it.
  bool unpark(Thread& thread, Instant time, bool by_itself);

  ParkedThreads parked;
  IdleTimeouts idle_timeouts;

 private:
  bool is_measured() const;
  bool may_emulate(Thread& thread) const;
  void note_release_of_counting_loop(Thread& thread);
  bool search(Thread& thread, const Subject& subject, GuestEnvironment& environment, bool is_after_nap);
  Advance emulate(Thread& thread, const Subject& subject, GuestEnvironment& environment, bool was_woken);
  bool park_at_site(Thread& thread, const Subject& subject, GuestEnvironment& environment, double lead);
  bool park(Thread& thread, ParkedLoop loop, GuestEnvironment& environment);
  void catch_up(Thread& thread, Instant time, bool registers_too);

  HostContext& host_;
  const Signals& signals_;
};

}  // namespace vgrid::busywait
