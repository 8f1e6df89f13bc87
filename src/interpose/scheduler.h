// Decides when each thread of a host has its turn.
//
// A turn runs at one instant of virtual time, and ends with the thread held at its next call. The CPU model
// then works off what the turn cost, and only when that is paid does the call take effect: its handler is
// asked, and either releases the thread into its next turn or lets it wait.
//
// No guest thread ever sleeps in the kernel. Each is at the door, in a ptrace stop, or the one that runs. So
// after a turn nothing moves by itself, and settling is only a matter of looking: at signals, at descriptors,
// and at the memory that spinning threads read.
#pragma once

#include <map>

#include "interpose/busywait/parked_threads.h"
#include "interpose/turn.h"

namespace vgrid {

class Scheduler {
 public:
  explicit Scheduler(GuestHost& host) : host_(host) {}

  /// Gives a stopped thread its next turn at `time`.
  void start(Thread& thread, Instant time);
  /// Has a waiting thread's handler asked again, or a spinning thread look again. Otherwise does nothing.
  void wake(Thread& thread);
  /// The same after the time that the kernel takes to start it on an idle core.
  void wake_from_futex(Thread& thread);
  /// Forgets a thread that has died.
  void withdraw(Thread& thread);

  // These two apply at once to a thread that is computing or spinning.
  void set_priority(Thread& thread, const Priority& priority);
  void set_affinity(Thread& thread, CoreSet affinity);

  /// Null stands for any parent.
  void child_changed(const Process* parent);
  void terminal_used();
  void locks_may_be_free() { unlocked_ = true; }
  /// Those of its threads that are parked with descriptors borrowed poll again, and let go of them.
  void descriptors_changed(const Process& process);
  /// Something has happened on the host outside a turn.
  void activity();
  /// Finds whom the last turn or event has woken.
  void settle();

  /// After a deadlock: takes back what threads have spun since `end`.
  void end_at(Instant end);

  /// The part of a core that it gets, or would get if it were to run now.
  double rate_of(const Thread& thread) const;
  /// Virtual CPU time up to now, of a turn that is only partly paid for too.
  Duration cpu_time(const Thread& thread) const;
  Duration cpu_time(const Process& process) const;

 private:
  void take_effect(Thread& thread);
  bool advance_by_emulation(Thread& thread);
  void give_turn(Thread& thread, Outcome& outcome);
  void prepare_measurement(Thread& thread, Turn::Terms& terms, bool is_brief);
  void release(Thread& thread, const Outcome& outcome);
  void follow_up(Thread& thread, Turn::Result turn);
  Duration charge(Thread& thread, const Charge& charge);
  void delay_write(Thread& thread, std::shared_ptr<void> hold, Duration time);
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

  GuestHost& host_;
  /// By the order in which their waits began.
  std::map<std::uint64_t, Thread*> awaiting_child_;
  std::map<std::uint64_t, Thread*> awaiting_terminal_;
  std::map<std::uint64_t, Thread*> awaiting_activity_;
  std::int64_t places_given_ = 0;
  /// The idle cores that the present call has started sleepers on.
  int cores_woken_ = 0;
  bool unlocked_ = false;
};

}  // namespace vgrid
