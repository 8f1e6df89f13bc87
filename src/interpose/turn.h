// One turn: a released thread runs, in real time, until it is held again. Virtual time stands still.
#pragma once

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
    spinning,
    suspended,
    vforked,
    /// It fell asleep in a call that vgrid does not intercept, and was pulled out.
    blocked,
    gone,
  };
  struct Result {
    End end;
    /// On the machine's core.
    Duration cost{};
    Wait wait;
    Thread* child = nullptr;
    /// Its time is a part of `cost`.
    std::optional<fast::EarlyWrite> write;
  };

  struct Terms {
    /// The real CPU time after which the thread is stopped.
    Duration slice;
    /// What vgrid has already spent on its behalf.
    Duration extra_cost;
    /// It comes from the door, and not from a stop.
    bool was_at_door;
    /// With either of these it has been told to stop at once: to see whether it only waits, or to map this
    /// descriptor for the fast path.
    bool rehearses;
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
  Ending on_pause(bool group_stop);
  Ending finish_attempt();
  Ending finish_slice();
  SpinVerdict look_for_spin(Duration computed);
  void on_exec();
  void restore_segv_handler();
  Ending go_on(int signal = 0);

  bool must_be_switched() const;
  void open_fast_path();
  void close_fast_path();
  void add_overhead(Duration overhead);
  Duration used() const;
  Duration cost(End end);

  GuestHost& host_;
  Thread& thread_;
  Process& process_;
  Outcome::Sequel sequel_;
  bool cannot_block_;
  bool exits_alone_;
  bool fixed_;
  Terms terms_;
  RealClock::time_point deadline_;
  /// Why the thread has been told to stop, if it has.
  enum class Asked { no, slice_over, asleep, rehearsal, warm_up } asked_ = Asked::no;
  bool rewound_ = false;
  Duration overhead_{};
  Duration overhead_of_stops_{};
  Duration used_at_last_check_{};
  Duration used_at_last_slice_{};
  Result result_{};
};

}  // namespace vgrid
