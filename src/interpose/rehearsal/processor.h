// Runs a thread's next instructions on copies of its registers and memory, and follows where values come
// from.
//
// It knows the instructions that compilers use for control and bookkeeping. Any other halts the rehearsal,
// and the thread then simply runs.
#pragma once

#include <bitset>

#include "interpose/gate/tracee.h"
#include "interpose/rehearsal/decoder.h"

namespace vgrid::rehearsal {

/// The general registers in the processor's order, the flags, and the halves of the 16 short vectors.
constexpr std::size_t kComparable = 16 + 1 + 32;
struct Snapshot {
  explicit Snapshot(const Tracee& thread);

  std::uint64_t position;
  std::uint64_t thread_base;
  std::array<std::uint64_t, kComparable> values;
};

class Processor {
 public:
  /// What only the surroundings can answer.
  enum class Need { nothing, system_call, cycle_counter };

  Processor(const Snapshot& start, ShadowMemory& memory, Decoder& decoder);

  Need step();

  std::uint64_t position() const { return position_; }
  Word get(std::uint8_t number) { return registers_[number].get(); }
  void set(std::uint8_t number, Word word) { registers_[number].set(word); }
  std::uint64_t stack_top() const { return registers_[rsp].word.bits; }

  /// For a value that steers the program: all bits of the counters in it now matter.
  std::uint64_t rely_on(Word word);
  /// Those of a counter's bits that have steered the program.
  std::uint64_t bits_that_matter(std::size_t counter) const { return bits_that_matter_.at(counter); }
  /// Whether each register whose first value was used has that again, or else has only `excused` marks.
  bool is_as_at_start(Marks excused) const;
  /// The registers whose first value was used: those that now have any of `marks`, and those that have none.
  std::bitset<kComparable> inputs_with(Marks marks);
  std::bitset<kComparable> inputs_without(Marks marks);
  /// Before the first step.
  void mark(const std::bitset<kComparable>& registers, Marks marks);

 private:
  struct Register {
    Word word;
    std::uint64_t first = 0;
    bool is_input = false;
    bool is_written = false;

    Word get() {
      is_input = is_input || !is_written;
      return word;
    }
    void set(Word value) {
      word = value;
      is_written = true;
    }
  };

  static constexpr std::size_t kLanes = 8;
  static constexpr std::size_t kVectors = 32;
  using Lanes = std::array<Word, kLanes>;
  static constexpr std::uint64_t kCarry = 1;
  static constexpr std::uint64_t kParity = 4;
  static constexpr std::uint64_t kZero = 0x40;
  static constexpr std::uint64_t kSign = 0x80;
  static constexpr std::uint64_t kOverflow = 0x800;
  static constexpr std::uint64_t kFlags = kCarry | kParity | kZero | kSign | kOverflow;

  // processor.cpp: operands, flags and control.
  Register& comparable(std::size_t number);
  Word address_of(const Operand& operand);
  Word read(const Operand& operand);
  void write(const Operand& operand, Word word);
  void set_flags(Word result, std::size_t size, bool carry, bool overflow);
  Word holds(std::uint8_t condition);
  void push(Word word);
  Word pop();
  bool run_control(const Decoded& instruction);
  bool run_move(const Decoded& instruction);
  void run_string(const Decoded& instruction, bool copies);
  /// For an operation in which a counter's high bits can reach the result's low ones.
  Marks mix(Word a, Word b = {});

  // integer_instructions.cpp
  bool run_integer(const Decoded& instruction);
  Word add(Word a, Word b, std::size_t size, bool subtracts, Word carry = {});
  Word mask(Word a, Word b, std::size_t size);
  void shift(const Decoded& instruction);
  void multiply(const Decoded& instruction);
  void divide(const Decoded& instruction);

  // vector_instructions.cpp
  bool run_vector(const Decoded& instruction);
  bool run_scalar_double(const Decoded& instruction);
  Lanes read_lanes(const Operand& operand, std::size_t size);
  void write_lanes(const Decoded& instruction, const Lanes& lanes, std::size_t size);

  ShadowMemory& memory_;
  Decoder& decoder_;
  std::uint64_t position_;
  std::uint64_t thread_base_;
  std::array<Register, 16> registers_;
  Register flags_;
  /// Only the lower 16 bytes of the first 16 are known from the start.
  std::array<std::array<Register, kLanes>, kVectors> vectors_;
  std::array<std::uint64_t, kMostCounters> bits_that_matter_{};
};

/// The lowest `size` bytes.
constexpr std::uint64_t cut(std::uint64_t bits, std::size_t size) { return bits & ~0ULL >> (64 - 8 * size); }
constexpr std::int64_t sign_extended(std::uint64_t bits, std::size_t size) {
  return static_cast<std::int64_t>(bits << (64 - 8 * size)) >> (64 - 8 * size);
}

}  // namespace vgrid::rehearsal
