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

#include "interpose/turn.h"

namespace vgrid {

class Scheduler {
 public:
  explicit Scheduler(GuestHost& host) : host_(host) {}

  /// Gives a stopped thread its next turn at `time`.
  void start(Thread& thread, Instant time);
  /// Has a waiting thread's handler asked again, or a spinning thread look again. Otherwise does nothing.
  void wake(Thread& thread);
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

  /// Whether anything else on the host is due in a time that this thread could use up.
  bool is_contested(const Thread& thread) const;
  /// Virtual CPU time up to now, of a turn that is only partly paid for too.
  Duration cpu_time(const Thread& thread) const;
  Duration cpu_time(const Process& process) const;

 private:
  void take_effect(Thread& thread);
  void release(Thread& thread, const Outcome& outcome);
  bool is_worth_rehearsing(Thread& thread, const Outcome& outcome) const;
  void follow_up(Thread& thread, Turn::Result turn, Duration extra_cost);
  void delay_write(Thread& thread, std::shared_ptr<void> hold, Duration time);
  CoreClaim line_up(Thread& thread);
  void renew_claim(Thread& thread);
  void compute(Thread& thread, Duration time);
  void spin(Thread& thread, Duration first);
  void begin_wait(Thread& thread, const Wait& wait);
  bool watch_files(Thread& thread, const Wait& wait);
  void end_wait(Thread& thread);
  void stop_computing(Thread& thread, Duration time);
  bool is_measured(const Thread& thread) const;
  bool must_stop_on_time(const Thread& thread, Duration slice) const;
  Duration slice_for(const Thread& thread) const;
  Duration until_next_timer(const Thread& thread) const;

  GuestHost& host_;
  /// By the order in which their waits began.
  std::map<std::uint64_t, Thread*> awaiting_child_;
  std::map<std::uint64_t, Thread*> awaiting_terminal_;
  std::map<std::uint64_t, Thread*> awaiting_activity_;
  std::map<std::uint64_t, Thread*> spinning_;
  /// The thread that a timer woke last, and when.
  std::pair<pid_t, Instant> last_sleeper_{0, Instant{} - 1s};
  std::int64_t places_given_ = 0;
  bool unlocked_ = false;
};

}  // namespace vgrid
