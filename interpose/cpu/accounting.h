// What a guest is charged for its turns, and how long they may last. There is one class for each CPU model.
//
// These classes make no system calls: they are told what a turn really took. All their times are of the
// machine's core, before the host's `speed` is applied.
#pragma once

#include <optional>

#include "core/uncertainty.h"
#include "core/units.h"

namespace vgrid {

/// A system call whose work vgrid has done in the kernel's place.
struct ReplacedCall {
  /// -1 stands for `rdtsc`.
  int number;
  std::size_t descriptors = 0;
  /// For a transfer on an Internet socket.
  std::optional<std::size_t> socket_bytes;
  bool sends = false;
  bool has_slept = false;
  /// The threads that it has woken from a futex.
  int woken = 0;
};

struct TurnFacts {
  /// What the thread's CPU clock has advanced by, and how much of that it spent on being stopped and
  /// released.
  Duration cpu_time{};
  Duration overhead{};
  /// The cost of the replaced calls in it, and what the worker has spent on copying their data.
  Duration calls{};
  /// The thread is known to have run none of its own code.
  bool is_empty = false;
  /// vgrid stopped it straight after its call, and the next turn is the rest of this one.
  bool is_continued = false;
  /// If the turn has ended at a breakpoint, where threads synchronise: how many are running. The one that
  /// seems slowest holds up the rest.
  int threads_meeting = 1;
  /// The part of `cpu_time` that may be the machine's doing.
  double disturbance = 0;
  /// If other cores of the host are at work: the part of its process's data that the last cache cannot hold.
  double uncached = 0;
};

struct Charge {
  Duration time{};
  /// The parts of it that are known to be system time, and that were measured.
  Duration system{};
  Duration measured{};
  Uncertainty uncertain;
};

struct SliceFacts {
  /// Real CPU time since the thread last waited, or met another at a breakpoint.
  Duration computed{};
  /// Set if other threads of the host can run: the least slice that they can bear.
  std::optional<Duration> least_among_others;
  /// Until the host's next timer, or the process's next CPU timer.
  Duration until_due = Duration::max();
};

class CpuAccounting {
 public:
  virtual ~CpuAccounting() = default;

  /// Whether computing takes virtual time. If not, the end of a slice must leave no trace.
  virtual bool is_measured() const = 0;
  virtual Charge charge(const TurnFacts& turn) = 0;
  /// For instructions and calls that were emulated, whose costs are in nanoseconds.
  virtual Charge charge_emulated(double cost, double cost_of_calls) const = 0;
  /// The real CPU time after which a thread is stopped.
  virtual Duration slice(const SliceFacts& facts) const = 0;

  /// The mean, where it varies.
  virtual Duration cost_of_call(const ReplacedCall& call) const = 0;
  /// In nanoseconds.
  virtual double cost_of_instructions(int all, int pauses, int atomics) const = 0;
  /// From a write until a thread that spins on it goes on, and from a futex's wake until its sleeper does.
  virtual Duration spin_latency() const = 0;
  virtual Duration wake_latency() const = 0;
};

}  // namespace vgrid
