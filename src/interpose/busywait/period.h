// One period of a loop, as the emulator has run it: from a point in the code until the thread is there again,
// after as many rounds as it takes for the path to repeat.
#pragma once

#include "interpose/busywait/idle_calls.h"

namespace vgrid::busywait {

/// A register by its number, or bytes within one aligned word of memory.
struct Place {
  std::uint64_t at;
  std::uint8_t size;
  bool is_memory;
  bool operator==(const Place&) const = default;
};

struct Period {
  struct Variable {
    Place place;
    std::uint64_t initial;
    /// What it holds at the end.
    Word next;
  };
  struct Output {
    Place place;
    std::uint64_t initial;
    Word value;
    bool is_input;
    bool is_atomic;
  };
  struct Access {
    std::uint64_t address;
    std::uint64_t initial;
    /// The bytes that are read and are no variables, and all that are used.
    std::uint64_t steady;
    std::uint64_t used;
    /// The instruction that reads it first.
    std::uint64_t reader;
    /// It is changed and changed back, as a lock is.
    bool is_transient;
  };

  Expressions expressions;
  std::vector<Guard> guards;
  std::vector<Variable> variables;
  std::vector<Output> outputs;
  std::vector<std::pair<std::size_t, std::uint64_t>> steady_registers;
  /// In order of address.
  std::vector<Access> memory;
  std::vector<pollfd> polled;

  std::uint64_t position = 0;
  std::uint64_t stack_top = 0;
  /// The stack's top in the outermost function, and the lowest target of a backward jump there.
  std::uint64_t outermost_stack = 0;
  std::uint64_t back_edge = 0;
  int rounds = 0;
  int steps = 0;
  int calls = 0;
  /// In nanoseconds of the machine's core.
  double cost = 0;
  double cost_of_calls = 0;
  Duration naps{};
  double pace = 1;
};

/// A thread that is stopped between two instructions of its own.
struct Subject {
  Context& context;
  MemoryCache& memory;
  Surroundings& surroundings;
};

/// What an emulation has written.
std::vector<Period::Output> outputs_of(Emulator& emulator, Context& start);

/// Runs so many rounds, with a variable in each of `places`. Throws Halt if they take more than `most_steps`.
/// `inverted` is as for `Emulator::invert`.
Period run_period(const Subject& subject, int rounds, int most_steps, std::span<const Place> places,
                  std::span<const std::size_t> inverted = {});

}  // namespace vgrid::busywait
