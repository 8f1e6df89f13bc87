#include "interpose/rehearsal/processor.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>
#include "interpose/gate/registers.h"

namespace vgrid::rehearsal {

Snapshot::Snapshot(const Tracee& thread) {
  const user_regs_struct r = Registers(thread).raw();
  position = r.rip;
  thread_base = r.fs_base;
  values = {r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi,   r.r8,
            r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.eflags};
  const user_fpregs_struct vectors = Registers::vectors_of(thread);
  std::memcpy(&values[17], vectors.xmm_space, sizeof vectors.xmm_space);
}

Processor::Processor(const Snapshot& start, ShadowMemory& memory, Decoder& decoder)
    : memory_(memory), decoder_(decoder), position_(start.position), thread_base_(start.thread_base) {
  for (std::size_t i = 0; i < kComparable; ++i) {
    const std::uint64_t bits = start.values[i] & (&comparable(i) == &flags_ ? kFlags : ~0ULL);
    comparable(i) = {{bits}, bits};
  }
}

Processor::Register& Processor::comparable(std::size_t number) {
  if (number < 16) return registers_[number];
  return number == 16 ? flags_ : vectors_[(number - 17) / 2][(number - 17) % 2];
}

std::bitset<kComparable> Processor::inputs_with(Marks marks) {
  std::bitset<kComparable> found;
  for (std::size_t i = 0; i < kComparable; ++i)
    found[i] = comparable(i).is_input && (comparable(i).word.marks & marks);
  return found;
}

std::bitset<kComparable> Processor::inputs_without(Marks marks) {
  std::bitset<kComparable> found;
  for (std::size_t i = 0; i < kComparable; ++i) found[i] = comparable(i).is_input;
  return found & ~inputs_with(marks);
}

void Processor::mark(const std::bitset<kComparable>& registers, Marks marks) {
  for (std::size_t i = 0; i < kComparable; ++i) {
    if (registers[i]) comparable(i).word.marks = marks;
  }
}

bool Processor::is_as_at_start(Marks excused) const {
  const auto is_back = [&](const Register& one) {
    return !one.is_input || one.word.bits == one.first || has_only(one.word.marks, excused);
  };
  return is_back(flags_) && std::ranges::all_of(registers_, is_back) &&
         std::ranges::all_of(vectors_,
                             [&](const auto& lanes) { return std::ranges::all_of(lanes, is_back); });
}

std::uint64_t Processor::rely_on(Word word) {
  for (std::size_t counter = 0; word.marks >= counter_mark(counter) && counter < kMostCounters; ++counter) {
    if (word.marks & counter_mark(counter)) bits_that_matter_[counter] = ~0ULL;
  }
  return word.bits;
}

Marks Processor::mix(Word a, Word b) {
  rely_on(a);
  rely_on(b);
  return a.marks | b.marks;
}

Word Processor::address_of(const Operand& operand) {
  const Word base = operand.number == no_register ? Word() : get(operand.number);
  const Word index = operand.index == no_register ? Word() : get(operand.index);
  return {
      base.bits + index.bits * operand.scale + operand.value + (operand.is_thread_local ? thread_base_ : 0),
      static_cast<Marks>(base.marks | index.marks)};
}

Word Processor::read(const Operand& operand) {
  using Kind = Operand::Kind;
  if (operand.kind == Kind::constant) return {operand.value};
  if (operand.kind == Kind::memory) return memory_.load(rely_on(address_of(operand)), operand.size);
  if (operand.kind == Kind::vector) return read_lanes(operand, sizeof(std::uint64_t))[0];
  const Word whole = get(operand.number);
  if (operand.kind == Kind::high_byte) return {cut(whole.bits >> 8, 1), mix(whole)};
  return {cut(whole.bits, operand.size), whole.marks};
}

void Processor::write(const Operand& operand, Word word) {
  word.bits = cut(word.bits, operand.size);
  if (operand.kind == Operand::Kind::memory) {
    memory_.store(rely_on(address_of(operand)), operand.size, word);
  } else if (operand.size >= 4) {
    set(operand.number, word);
  } else {
    const int offset = operand.kind == Operand::Kind::high_byte ? 8 : 0;
    const Word old = get(operand.number);
    set(operand.number, {(old.bits & ~(cut(~0ULL, operand.size) << offset)) | word.bits << offset,
                         static_cast<Marks>(old.marks | word.marks)});
  }
}

void Processor::set_flags(Word result, std::size_t size, bool carry, bool overflow) {
  const auto flag = [](bool is_set, std::uint64_t which) { return is_set ? which : 0ULL; };
  flags_.set({flag(carry, kCarry) | flag(overflow, kOverflow) | flag(cut(result.bits, size) == 0, kZero) |
                  flag(sign_extended(result.bits, size) < 0, kSign) |
                  flag(std::popcount(cut(result.bits, 1)) % 2 == 0, kParity),
              result.marks});
}

// Conditions are numbered as in the opcodes, where each odd one is the opposite of the one before.
Word Processor::holds(std::uint8_t condition) {
  const Word flags = flags_.get();
  const auto has = [&](std::uint64_t flag) { return (flags.bits & flag) != 0; };
  const bool less = has(kSign) != has(kOverflow);
  const std::array verdicts{has(kOverflow), has(kCarry),  has(kZero), has(kCarry) || has(kZero),
                            has(kSign),     has(kParity), less,       less || has(kZero)};
  return {verdicts[condition / 2] != (condition % 2 == 1), mix(flags)};
}

void Processor::push(Word word) {
  set(rsp, {rely_on(get(rsp)) - 8});
  memory_.store(stack_top(), 8, word);
}

Word Processor::pop() {
  set(rsp, {rely_on(get(rsp)) + 8});
  return memory_.load(stack_top() - 8, 8);
}

Processor::Need Processor::step() {
  const Decoded& instruction = decoder_.at(position_);
  position_ += instruction.length;
  if (run_move(instruction) || run_control(instruction) || run_integer(instruction) ||
      run_vector(instruction)) {
    return Need::nothing;
  }
  if (instruction.mnemonic == ZYDIS_MNEMONIC_SYSCALL) return Need::system_call;
  if (instruction.mnemonic == ZYDIS_MNEMONIC_RDTSCP) {
    set(rcx, {});
  } else if (instruction.mnemonic != ZYDIS_MNEMONIC_RDTSC) {
    throw Halt();
  }
  return Need::cycle_counter;
}

bool Processor::run_control(const Decoded& instruction) {
  const Operand& target = instruction.operands[0];
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_JO:
      if (holds(instruction.condition).bits) position_ = target.value;
      return true;
    case ZYDIS_MNEMONIC_JMP:
      position_ = rely_on(read(target));
      return true;
    case ZYDIS_MNEMONIC_CALL:
      push({std::exchange(position_, rely_on(read(target)))});
      return true;
    case ZYDIS_MNEMONIC_RET:
      position_ = rely_on(pop());
      return instruction.operand_count == 0;
    case ZYDIS_MNEMONIC_LEAVE:
      set(rsp, get(rbp));
      set(rbp, pop());
      return true;
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_PAUSE:
    case ZYDIS_MNEMONIC_LFENCE:
    case ZYDIS_MNEMONIC_SFENCE:
    case ZYDIS_MNEMONIC_MFENCE:
      return true;
    default:
      return false;
  }
}

bool Processor::run_move(const Decoded& instruction) {
  const auto& [to, from, unused] = instruction.operands;
  const auto extended = [](Word word, std::size_t size) {
    return Word{static_cast<std::uint64_t>(sign_extended(word.bits, size)), word.marks};
  };
  const Operand accumulator{Operand::Kind::general, instruction.width, rax};
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
      write(to, read(from));
      return true;
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
      write(to, extended(read(from), from.size));
      return true;
    case ZYDIS_MNEMONIC_CWDE:
    case ZYDIS_MNEMONIC_CDQE:
      write(accumulator, extended(get(rax), instruction.width / 2));
      return true;
    case ZYDIS_MNEMONIC_CDQ:
    case ZYDIS_MNEMONIC_CQO:
      write({Operand::Kind::general, instruction.width, rdx},
            {sign_extended(get(rax).bits, instruction.width) < 0 ? ~0ULL : 0, mix(get(rax))});
      return true;
    case ZYDIS_MNEMONIC_LEA:
      write(to, address_of(from));
      return true;
    case ZYDIS_MNEMONIC_PUSH:
      push(read(to));
      return instruction.width == 8;
    case ZYDIS_MNEMONIC_POP:
      write(to, pop());
      return instruction.width == 8;
    case ZYDIS_MNEMONIC_XCHG: {
      const Word old = read(to);
      write(to, read(from));
      write(from, old);
      return from.kind != Operand::Kind::memory;
    }
    case ZYDIS_MNEMONIC_SETO:
      write(to, holds(instruction.condition));
      return true;
    case ZYDIS_MNEMONIC_CMOVO: {
      const Word moves = holds(instruction.condition);
      const Word chosen = read(moves.bits ? from : to);
      write(to, {chosen.bits, static_cast<Marks>(chosen.marks | moves.marks)});
      return true;
    }
    case ZYDIS_MNEMONIC_STOSB:
    case ZYDIS_MNEMONIC_STOSD:
    case ZYDIS_MNEMONIC_STOSQ:
      run_string(instruction, false);
      return true;
    case ZYDIS_MNEMONIC_MOVSB:
    case ZYDIS_MNEMONIC_MOVSQ:
      run_string(instruction, true);
      return true;
    default:
      return false;
  }
}

// Nothing that a rehearsal runs sets the direction flag.
void Processor::run_string(const Decoded& instruction, bool copies) {
  const std::size_t size = instruction.width;
  if (instruction.repeats) {
    const std::uint64_t left = rely_on(get(rcx));
    if (left == 0) return;
    set(rcx, {left - 1});
    if (left > 1) position_ -= instruction.length;
  }
  memory_.store(rely_on(get(rdi)), size, copies ? memory_.load(rely_on(get(rsi)), size) : get(rax));
  set(rdi, {get(rdi).bits + size});
  if (copies) set(rsi, {get(rsi).bits + size});
}

}  // namespace vgrid::rehearsal
