// One turn: a released thread runs, in real time, until it is held again. Virtual time stands still.
#pragma once

#include "interpose/cpu/accounting.h"
#include "interpose/fast/fast_path.h"
#include "interpose/gate/vigil.h"
#include "interpose/process.h"

namespace vgrid {

class Turn {
 public:
  enum class End {
    /// It is at the door of a call, or stopped at something else that takes effect once the time is paid.
    held,
    /// An attempt has found that the call would block, and the thread is back at its door.
    must_wait,
    /// A sequel keeps the thread.
    must_hold,
    suspended,
    vforked,
    /// It fell asleep in a call that vgrid does not intercept, and was pulled out.
    blocked,
    gone,
  };
  struct Result {
    End end;
    Charge charge;
    Wait wait;
    Thread* child = nullptr;
    /// Its time is a part of the charge.
    std::optional<fast::EarlyWrite> write;
    bool has_used_its_slice = false;
    bool has_hit_watchpoint = false;
    /// Neither the thread nor its call can have written to memory that others wait on.
    bool was_empty = false;
    /// Its slice ended in a loop that looks like a wait, and that nothing is proved of.
    bool may_spin_unseen = false;
  };

  struct Terms {
    /// The real CPU time after which the thread is stopped.
    Duration slice;
    /// It goes on into further slices up to this time, if it is found at work after each.
    Duration longest{};
    /// What the call that it comes from is charged, and the overhead that is known beforehand.
    Duration calls{};
    Duration overhead{};
    /// A SliceAlarm is set for that time.
    bool has_alarm = false;
    /// It comes from the door, and not from a stop.
    bool was_at_door;
    /// With either of these it has been told to stop at once: for the emulator, or to map this
    /// descriptor for the fast path.
    bool stops_at_once = false;
    std::optional<int> warms_up_with;
  };

  /// `released_by` is what is about to let the thread go. The turn takes its sequel.
  Turn(GuestHost& host, Thread& thread, Outcome& released_by, const Terms& terms);
  Result run();

 private:
  using Ending = std::optional<End>;

  Ending on_call(const Door::Arrival& arrival);
  Ending on_stops();
  Ending on_deadline();
  Ending on_stop(const Stop& stop);
  Ending on_death(int wait_status);
  Ending on_signal(int signal);
  Ending on_trap(const siginfo_t& info);
  Ending on_pause(bool group_stop);
  Ending finish_attempt();
  Ending finish_slice(Duration overhead);
  Ending finish_free_slice();
  template <class Action>
  void unmeasured(Action action);
  void on_exec();
  void restore_handler(int signal);
  Ending go_on(int signal = 0);
  bool go_on_with_call(Registers& registers) const;

  bool must_be_switched() const;
  void open_fast_path();
  void close_fast_path();
  void note_rings(int count);
  void add_overhead(Duration overhead);
  void start_slice(RealClock::time_point now);
  Duration used() const;
  Charge charge(End end);

  GuestHost& host_;
  Thread& thread_;
  Process& process_;
  Outcome::Sequel sequel_;
  bool cannot_block_;
  bool exits_alone_;
  CpuAccounting& accounting_;
  Terms terms_;
  RealClock::time_point started_ = RealClock::now();
  /// Set where the worker spends time on the thread after it has stopped.
  std::optional<RealClock::time_point> ended_;
  RealClock::time_point deadline_;
  /// Why the thread has been told to stop, if it has.
  enum class Asked { no, slice_over, asleep, emulation, warm_up } asked_ = Asked::no;
  bool rewound_ = false;
  /// The call that the thread is known to make before it runs any of its own code.
  std::optional<Request> expected_call_;
  TurnFacts facts_;
  /// Time that was spent in a waiting loop, or may have been.
  Duration in_spin_{};
  Duration used_at_last_check_{};
  Duration used_at_last_slice_{};
  Result result_{};
};

}  // namespace vgrid
