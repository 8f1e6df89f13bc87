// What the handling of busy waits keeps for one thread.
#pragma once

#include "interpose/busywait/loop_memo.h"
#include "interpose/busywait/parked_loop.h"
#include "interpose/busywait/poll_counter.h"
#include "interpose/task/call.h"
#include "interpose/trace/debug_registers.h"

namespace vgrid::busywait {

/// A thread that is parked.
struct Spin {
  ParkedLoop loop;
  /// The descriptors that it polls, and what keeps them borrowed.
  Wait wait;
  std::unique_ptr<Call> borrower;
  /// Its virtual CPU time at the loop's start.
  Duration cpu_time_at_start{};
  /// The words whose writer is to be found with a watchpoint.
  std::vector<std::uint64_t> watched;
  /// Another thread has changed its memory, in a turn whose time is not over yet.
  bool is_released = false;
  /// How long a recorded turn had run when that change was first seen, if that was before its end.
  std::optional<Duration> changed_after;
  /// When its counters in memory were last brought up to date.
  Instant caught_up{};
};

/// A loop without calls that counts its iterations. It may be a bounded wait or a mere delay, and it runs
/// until that is known, and until an iteration has been timed.
struct CountingLoop {
  ParkedLoop loop;
  Loop::Counter counter;
  Duration last_slice;
};

/// A proof that a thread only goes from one timeout to the next.
struct IdleTimeout {
  /// From one timeout to the next.
  Duration iteration;
  /// The proof holds while `IdleTimeouts::changes_` has this value, which is until memory may have changed.
  std::uint64_t changes;
};

struct ThreadState {
  /// How the thread goes on, once its last turn is paid for.
  enum class Next {
    run,
    emulate,
    emulate_after_wake,
    /// It has just made an idle call. If it is in a waiting loop, it is parked.
    search,
    search_after_nap,
    search_after_timeout,
    /// The end of its slice found it in `found`.
    park,
  };

  Next next = Next::run;
  PollCounter polls;
  LoopMemo memo;
  std::optional<ParkedLoop> found;
  std::optional<CountingLoop> counting;
  DebugRegisters debug_registers;
  /// While it is on its way to a breakpoint: the words that it will wait on after that, if they are to be
  /// watched.
  std::vector<std::uint64_t> next_awaited;
  /// For a thread that a breakpoint has stopped: how long it had run until then.
  std::optional<Duration> ran_before_breakpoint;
  /// A thread that has just waited is likely to make short turns. After this many of its next calls, it is
  /// run on by emulation.
  int calls_to_follow = 0;
  /// As `Environment::lag`, for the emulation that follows a wake.
  Duration lag{};
  /// After a large transfer, this many calls are not followed. The link then sets the pace, and not the
  /// turns.
  int calls_in_bulk = 0;
  bool was_last_turn_short = false;
  /// How often in a row it has been woken, has stayed in its loop, and has thereby woken another. Two waiters
  /// that share a counter do that for ever.
  int empty_wakes = 0;
  /// The emulator has left it at this system call, so its next turn runs none of its own code.
  std::optional<Request> next_call;
  std::optional<IdleTimeout> idle_timeout;
  unsigned timeouts_since_proof = 0;
  /// It has made none but idle calls since a wait on descriptors timed out.
  bool is_after_timeout = false;
  /// It is in the next such wait, and counts among the worker's `repeated_timeouts`.
  bool repeats_timeout = false;

  /// Whether its last turn was only a step from one timeout to the next.
  bool is_between_timeouts() const { return idle_timeout || next == Next::search_after_timeout; }
};

}  // namespace vgrid::busywait
