// Runs a thread's next instructions on copies of its registers and memory, and follows where values come
// from.
//
// It knows the instructions that compilers use for control and bookkeeping. Any other throws Halt before it
// has had an effect, and the thread then simply runs.
#pragma once

#include <bitset>

#include "interpose/busywait/context.h"
#include "interpose/busywait/decoder.h"
#include "interpose/busywait/shadow_memory.h"

namespace vgrid::busywait {

/// A value with a term that has steered the program, as a branch's condition does. A later period of the loop
/// takes the same path if each of its guards has the same value again.
struct Guard {
  Term term;
  std::uint64_t value;
  /// The conditional instruction that it has decided, or zero if it is an address or the like.
  std::uint64_t branch;
};

/// What has been run, by kinds that differ much in their time.
struct InstructionCounts {
  int all = 0;
  int pauses = 0;
  int atomics = 0;
};

class Emulator {
 public:
  /// What only the environment can answer. The instruction is over once `complete` has been called.
  enum class Need { nothing, system_call, cycle_counter };

  Emulator(Context& start, MemoryCache& guest, Expressions& expressions);

  Need step();
  void complete();

  std::uint64_t position() const { return position_; }
  /// Of the instruction after the one that is running.
  std::uint64_t next_position() const { return next_; }
  std::uint64_t stack_top() { return peek(rsp).bits; }
  const InstructionCounts& counts() const { return counts_; }
  ShadowMemory& memory() { return memory_; }
  Expressions& expressions() { return expressions_; }

  Word get(std::size_t number) {
    if (!written_[number]) inputs_[number] = true;
    return peek(number);
  }
  void set(std::size_t number, Word word) {
    if (is_flag(number)) pending_.flags &= ~(1U << (number - carry_flag));
    registers_[number] = word;
    loaded_[number] = true;
    written_[number] = true;
  }
  /// As `get`, but this does not count as a use.
  Word peek(std::size_t number) { return number < carry_flag ? registers_[number] : peek_rare(number); }
  /// Gives a register a term, before the first step.
  void name(std::size_t number, Term term);
  /// The registers that were read before they were written, and those that were written.
  const std::bitset<kRegisters>& inputs() const { return inputs_; }
  const std::bitset<kRegisters>& written() const { return written_; }

  /// Returns the bits of a value that steers the program, and makes it a guard if it has a term.
  std::uint64_t rely_on(Word word);
  const std::vector<Guard>& guards() const { return guards_; }
  /// Makes the branches with these places among the guards go the other way. They must be in order.
  void invert(std::span<const std::size_t> guards) { inverted_ = guards; }
  /// The emulator does not set the exception flags of arithmetic on doubles, so at first it halts where they
  /// could change. A loop that has been running has set them already.
  void ignore_exception_flags() { ignores_flags_ = true; }

  /// Makes all that has been run the guest's, but for storing the context. If the guest could not have made
  /// one of the writes, this changes nothing and returns false, and the emulator is of no more use.
  bool commit();

 private:
  using Lanes = std::array<Word, kLanes>;
  /// Most flags are never looked at, so they are worked out only on demand.
  struct PendingFlags {
    enum class After { nothing, addition, subtraction, logic } after = After::nothing;
    std::size_t size = 0;
    Word a;
    Word b;
    Word result;
    /// The flags that it stands for, from the carry upwards.
    unsigned flags = 0;
  };

  static constexpr bool is_flag(std::size_t number) { return number >= carry_flag && number < first_lane; }
  [[gnu::always_inline]] Word make(Op op, std::size_t size, Word a, Word b = {}) {
    return expressions_.make(op, size, a, b);
  }

  // emulator.cpp: operands, flags and control.
  Word peek_rare(std::size_t number);
  Word address_of(const Operand& operand);
  Word read(const Operand& operand);
  void write(const Operand& operand, Word word);
  void set_flags(PendingFlags::After after, std::size_t size, Word a, Word b, Word result);
  Word pending_flag(std::size_t number);
  Word holds(std::uint8_t condition);
  bool decide(Word condition);
  void push(Word word);
  Word pop();
  bool run_control(const Decoded& instruction);
  bool run_move(const Decoded& instruction);
  void run_string(const Decoded& instruction, bool copies);

  // integer_instructions.cpp
  bool run_integer(const Decoded& instruction);
  Word add(Word a, Word b, std::size_t size, bool subtracts);
  Word logic(Op op, Word a, Word b, std::size_t size);
  void add_with_carry(const Decoded& instruction);
  void compare_and_exchange_pair(const Decoded& instruction);
  void test_bit(const Decoded& instruction);
  void count_bits(const Decoded& instruction);
  void shift(const Decoded& instruction);
  void multiply(const Decoded& instruction);
  void divide(const Decoded& instruction);

  // vector_instructions.cpp
  bool run_vector(const Decoded& instruction);
  bool run_packed(const Decoded& instruction);
  bool run_scalar_double(const Decoded& instruction);
  Lanes read_lanes(const Operand& operand, std::size_t size);
  void write_lanes(const Decoded& instruction, const Lanes& lanes, std::size_t size);

  Context& start_;
  Decoder decoder_;
  Expressions& expressions_;
  ShadowMemory memory_;
  std::uint64_t position_;
  std::uint64_t next_ = 0;
  bool is_atomic_ = false;
  bool ignores_flags_ = false;
  std::array<Word, kRegisters> registers_;
  /// Those of `registers_` that hold something. The others are as at the start.
  std::bitset<kRegisters> loaded_;
  std::bitset<kRegisters> inputs_;
  std::bitset<kRegisters> written_;
  PendingFlags pending_;
  std::vector<Guard> guards_;
  std::span<const std::size_t> inverted_;
  InstructionCounts counts_;
};

}  // namespace vgrid::busywait
