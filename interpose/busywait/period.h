// One period of a loop, as the emulator has run it. The proofs in loop.h start from this record.
//
// An *iteration* takes the thread from a point in its code back to that point, with the same stack pointer. A
// *period* is as many iterations as it takes for the path to repeat: eight, for a loop that polls in every
// eighth.
//
// An *input* is a register or memory that the period reads before it writes there. An input is a *variable*
// if the loop itself may change it from one period to the next, and is otherwise *steady*. An *output* is
// whatever the period writes. emulator.h defines *guards*, and idle_calls.h *naps*.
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
    /// What the place holds at the end of the period, and so at the start of the next.
    Word next;
  };
  struct Output {
    Place place;
    std::uint64_t initial;
    Word value;
    bool is_input;
    bool is_atomic;
  };
  /// An aligned word of memory that the period uses.
  struct Access {
    std::uint64_t address;
    std::uint64_t initial;
    /// Masks of its steady bytes, and of all its bytes that are read or written.
    std::uint64_t steady;
    std::uint64_t used;
    /// The address of the instruction that reads it first.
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

  /// The instruction and stack pointers with which each iteration begins.
  std::uint64_t position = 0;
  std::uint64_t stack_top = 0;
  /// The stack pointer in the loop's outermost function, and the lowest target of a backward jump there. That
  /// target is the loop's *head*, whose address identifies the loop.
  std::uint64_t outermost_stack = 0;
  std::uint64_t back_edge = 0;
  int iterations = 0;
  int steps = 0;
  int calls = 0;
  int clock_readings = 0;
  /// In nanoseconds of the machine's core.
  double cost = 0;
  double cost_of_calls = 0;
  /// The virtual time that it sleeps for.
  Duration naps{};
  /// As `Environment::pace` was at the time.
  double pace = 1;
};

/// The thread under analysis. It is stopped between two instructions of its own, and not in a system call.
struct Subject {
  Context& context;
  MemoryCache& memory;
  Environment& environment;
};

/// What an emulation has written.
std::vector<Period::Output> outputs_of(Emulator& emulator, Context& start);

/// Emulates `iterations` iterations, with a variable in each of `places`. The thread itself is not changed.
/// Throws Halt if they take more than `most_steps`. `inverted` is as for `Emulator::invert`.
Period run_period(const Subject& subject, int iterations, int most_steps, std::span<const Place> places,
                  std::span<const std::size_t> inverted = {});

}  // namespace vgrid::busywait
