// Lets a busy guest read the clock, and make the transfers that nobody else can notice, without coming to the
// door.
//
// A turn runs at one instant, ahead of everything else on the worker. So the thread may do by itself only
// what wakes nobody or can be held back, and may tell the time only while it has a core to itself.
#pragma once

#include <memory>

#include "interpose/process.h"

namespace vgrid::fast {

/// A write to a socket in the middle of a turn, which the network must not see before its time.
struct EarlyWrite {
  std::shared_ptr<void> hold;
  /// What the turn had used when it was made.
  Duration cpu_time;
  std::size_t bytes;
};

class FastPath {
 public:
  FastPath();

  /// For a call that is about to be let go: grants its descriptor, if that is safe. Once the process is worth
  /// it, gives it a descriptor and returns the number; the thread must then be stopped for `warm_up`.
  std::optional<int> consider(Call& call, const Outcome& outcome) const;
  static void warm_up(GuestHost& host, Thread& thread, int descriptor);
  /// For a thread that is stopped at an `rdtsc`. Returns true if that has been patched, and is to be run
  /// again.
  static bool take_over_counter(Thread& thread, std::uint64_t site);
  /// For a thread that is about to take a signal.
  static void note_signal(Thread& thread);

  /// `cpu_time` is what the process's CPU clock shows at the present virtual time.
  void open(GuestHost& host, Thread& thread, Duration cpu_time);
  /// So much of the turn's CPU time has turned out to be vgrid's.
  void discount(Duration overhead);
  /// The write that the turn has made, if it has.
  std::optional<EarlyWrite> take_write(Process& process);
  /// Returns what the readings of the clock have cost, and keeps the thread from going on before the last of
  /// them.
  Duration close(Thread& thread);

 private:
  Fd file_;
  std::shared_ptr<Page> page_;
};

}  // namespace vgrid::fast
