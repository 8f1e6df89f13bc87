// Answers the *idle calls*, which are the system calls that a waiting loop may make: those that read the
// clock, yield, nap, or find nothing to do. It gives the emulator the results that their handlers would. Any
// other call is a Halt.
#pragma once

#include <poll.h>

#include "interpose/busywait/environment.h"

namespace vgrid::busywait {

/// A *nap* is a sleep of at most this length. A longer sleep is no part of a polling loop.
constexpr Duration kLongestNap = 1ms;

class IdleCalls {
 public:
  enum class Purpose {
    /// The instructions count as run. The clock all but stands still once it has reached the present, so no
    /// other thread finds it behind.
    execution,
    search,
    /// Readings of the clock are symbolic.
    proof,
  };

  IdleCalls(Environment& environment, Emulator& emulator, Purpose purpose)
      : environment_(environment), emulator_(emulator), purpose_(purpose) {}

  /// Runs one instruction, whether or not it is a call.
  void step() {
    if (const Emulator::Need need = emulator_.step(); need != Emulator::Need::nothing) answer(need);
  }

  int count() const { return count_; }
  int clock_readings() const { return clock_readings_; }
  /// Of the calls, and of all that has been run, in nanoseconds of the machine's core.
  double cost_of_calls() const { return cost_of_calls_; }
  double cost() const { return cost_of_calls_ + environment_.cost_of(emulator_.counts()); }
  Duration napped() const { return napped_; }
  /// In virtual nanoseconds.
  double elapsed() const { return cost() * environment_.pace() + static_cast<double>(napped_.count()); }
  const std::vector<pollfd>& polled() const { return polled_; }

 private:
  void answer(Emulator::Need need);
  Word system_call(int number);
  std::uint64_t argument(std::size_t index);
  std::uint64_t load(std::uint64_t address, std::size_t size);
  Word read_clock(Duration epoch);
  void store_time(std::uint64_t address, clockid_t clock, Duration unit);
  Duration load_span(std::uint64_t address, Duration unit = 1ns);
  void time_out(Duration timeout);
  void time_out(std::uint64_t span, Duration unit);

  /// Adds a descriptor to those of the present call, which `expect_nothing` then polls together.
  void ask(int fd, short events);
  void expect_nothing();
  void poll(std::uint64_t list, std::uint64_t count);
  void select();
  Word receive(int flags);

  Environment& environment_;
  Emulator& emulator_;
  Purpose purpose_;
  int count_ = 0;
  int clock_readings_ = 0;
  double cost_of_calls_ = 0;
  Duration napped_{};
  std::size_t descriptors_in_call_ = 0;
  std::vector<pollfd> polled_;
  /// The same by descriptor.
  std::vector<int> events_polled_;
  std::vector<pollfd> asked_;
};

}  // namespace vgrid::busywait
