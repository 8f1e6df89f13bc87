// What the emulation of a thread needs to know of its host. Unit tests have a fake.
#pragma once

#include <poll.h>
#include <ctime>

#include "core/units.h"
#include "interpose/busywait/emulator.h"

namespace vgrid::busywait {

class Environment {
 public:
  virtual ~Environment() = default;

  virtual Instant now() const = 0;
  /// How long before `now` the thread was at the instruction from which it is to be run.
  virtual Duration lag() const { return 0s; }
  /// What a clock showed at virtual time 0. Throws Halt for one that does not follow virtual time.
  virtual Duration epoch_of(clockid_t clock) const = 0;
  /// Whether a poll would find nothing.
  virtual bool are_idle(std::span<const pollfd> requests) = 0;
  /// Whether it is a socket on which a receive with these flags does not block.
  virtual bool is_nonblocking_socket(int fd, int flags) = 0;
  /// Whether a wait on idle descriptors counts as a nap until its timeout. Otherwise it is no part of a loop.
  virtual bool do_waits_time_out() const { return false; }

  // What the thread is charged, in nanoseconds of the machine's core. The number of `rdtsc` is -1.
  virtual double cost_of(const InstructionCounts& counts) const = 0;
  virtual double cost_of_call(int number, std::size_t descriptors) const = 0;
  /// The virtual time that passes for each of those nanoseconds.
  virtual double pace() const = 0;
};

}  // namespace vgrid::busywait
