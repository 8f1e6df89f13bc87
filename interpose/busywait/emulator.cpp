#include "interpose/busywait/emulator.h"

#include <utility>

namespace vgrid::busywait {
namespace {

constexpr unsigned kAllFlags = 0x1f;

}  // namespace

Emulator::Emulator(Context& start, MemoryCache& guest, Expressions& expressions)
    : start_(start),
      decoder_(guest),
      expressions_(expressions),
      memory_(guest, expressions),
      position_(start.position()) {
  for (std::size_t number = 0; number < first_lane; ++number) {
    registers_[number] = {start.get(number)};
    loaded_[number] = true;
  }
}

Word Emulator::peek_rare(std::size_t number) {
  if (is_flag(number) && (pending_.flags >> (number - carry_flag) & 1)) set(number, pending_flag(number));
  if (!loaded_[number]) {
    registers_[number] = {start_.get(number)};
    loaded_[number] = true;
  }
  return registers_[number];
}

void Emulator::name(std::size_t number, Term term) { registers_[number] = {peek(number).bits, term}; }

std::uint64_t Emulator::rely_on(Word word) {
  if (word.term) guards_.push_back({word.term, word.bits, 0});
  return word.bits;
}

bool Emulator::decide(Word condition) {
  if (!condition.term) return condition.bits != 0;
  if (!inverted_.empty() && inverted_.front() == guards_.size()) {
    inverted_ = inverted_.subspan(1);
    condition.bits ^= 1;
  }
  guards_.push_back({condition.term, condition.bits, position_});
  return condition.bits != 0;
}

bool Emulator::commit() {
  if (!memory_.commit()) return false;
  for (std::size_t number = written_._Find_first(); number < kRegisters; number = written_._Find_next(number))
    start_.set(number, peek(number).bits);
  written_.reset();
  pending_.flags = 0;
  start_.move_to(position_);
  return true;
}

Word Emulator::address_of(const Operand& operand) {
  Word address{operand.value + (operand.is_thread_local ? start_.thread_base() : 0)};
  if (operand.number != kNoRegister) address = make(Op::add, 8, get(operand.number), address);
  if (operand.index == kNoRegister) return address;
  return make(Op::add, 8, address, make(Op::multiply, 8, get(operand.index), {operand.scale}));
}

Word Emulator::read(const Operand& operand) {
  using Kind = Operand::Kind;
  switch (operand.kind) {
    case Kind::constant:
      return {operand.value};
    case Kind::memory:
      if (operand.size > 8) throw Halt();
      return memory_.load(rely_on(address_of(operand)), operand.size, position_);
    case Kind::vector:
      return expressions_.narrow(get(lane_of(operand.number, 0)), std::min<std::size_t>(operand.size, 8));
    case Kind::high_byte:
      return expressions_.narrow(make(Op::shift_right, 8, get(operand.number), {8}), 1);
    default:
      return expressions_.narrow(get(operand.number), operand.size);
  }
}

void Emulator::write(const Operand& operand, Word word) {
  word = expressions_.narrow(word, operand.size);
  if (operand.kind == Operand::Kind::memory) {
    memory_.store(rely_on(address_of(operand)), operand.size, word, is_atomic_);
  } else if (operand.size >= 4) {
    set(operand.number, word);
  } else {
    const std::uint64_t offset = operand.kind == Operand::Kind::high_byte ? 8 : 0;
    const Word rest = make(Op::bit_and, 8, get(operand.number), {~(cut(~0ULL, operand.size) << offset)});
    set(operand.number, make(Op::bit_or, 8, rest, offset ? make(Op::shift_left, 8, word, {offset}) : word));
  }
}

void Emulator::set_flags(PendingFlags::After after, std::size_t size, Word a, Word b, Word result) {
  pending_.after = after;
  pending_.size = size;
  pending_.a = a;
  pending_.b = b;
  pending_.result = result;
  if (std::exchange(pending_.flags, kAllFlags) == 0) {
    for (std::size_t flag = carry_flag; flag < first_lane; ++flag) written_[flag] = true;
  }
}

Word Emulator::pending_flag(std::size_t number) {
  using After = PendingFlags::After;
  const auto& [after, size, a, b, result, flags] = pending_;
  if (number == zero_flag) return make(Op::equal, size, result);
  if (number == parity_flag) return make(Op::parity, size, result);
  if (number == sign_flag) return make(Op::less, size, result);
  if (after == After::logic) return {};
  if (number == carry_flag)
    return after == After::addition ? make(Op::below, size, result, a) : make(Op::below, size, a, b);
  if (after == After::subtraction)
    return make(Op::bit_xor, size, make(Op::less, size, a, b), make(Op::less, size, result));
  return make(Op::bit_xor, size, make(Op::less, size, result, a), make(Op::less, size, b));
}

// Conditions are numbered as in the opcodes, where each odd one is the opposite of the one before.
Word Emulator::holds(std::uint8_t condition) {
  const auto is_less = [this] {
    constexpr unsigned kNeeded = 1U << (sign_flag - carry_flag) | 1U << (overflow_flag - carry_flag);
    if (pending_.after == PendingFlags::After::subtraction && (pending_.flags & kNeeded) == kNeeded)
      return make(Op::less, pending_.size, pending_.a, pending_.b);
    return make(Op::bit_xor, 1, get(sign_flag), get(overflow_flag));
  };
  constexpr std::array kFlags{overflow_flag, carry_flag, zero_flag, carry_flag, sign_flag, parity_flag};
  const std::size_t test = condition / 2;
  Word verdict = test < kFlags.size() ? get(kFlags[test]) : is_less();
  if (test == 3 || test == 7) verdict = make(Op::bit_or, 1, verdict, get(zero_flag));
  return condition % 2 ? make(Op::bit_xor, 1, verdict, {1}) : verdict;
}

void Emulator::push(Word word) {
  const std::uint64_t top = rely_on(get(rsp)) - 8;
  memory_.store(top, 8, word);
  set(rsp, {top});
}

Word Emulator::pop() {
  const std::uint64_t top = rely_on(get(rsp));
  const Word word = memory_.load(top, 8, position_);
  set(rsp, {top + 8});
  return word;
}

Emulator::Need Emulator::step() {
  const Decoded& instruction = decoder_.at(position_);
  next_ = position_ + instruction.length;
  is_atomic_ = instruction.is_atomic;
  if (run_move(instruction) || run_control(instruction) || run_integer(instruction) ||
      run_vector(instruction)) {
    counts_.atomics += is_atomic_;
    position_ = next_;
    ++counts_.all;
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

void Emulator::complete() {
  position_ = next_;
  ++counts_.all;
}

bool Emulator::run_control(const Decoded& instruction) {
  const Operand& target = instruction.operands[0];
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_JO:
      if (decide(holds(instruction.condition))) next_ = target.value;
      return true;
    case ZYDIS_MNEMONIC_JMP:
      next_ = rely_on(read(target));
      return true;
    case ZYDIS_MNEMONIC_CALL:
      push({std::exchange(next_, rely_on(read(target)))});
      return true;
    case ZYDIS_MNEMONIC_RET:
      if (instruction.operand_count > 0 || instruction.width != 8) return false;
      next_ = rely_on(pop());
      return true;
    case ZYDIS_MNEMONIC_LEAVE: {
      const std::uint64_t frame = rely_on(get(rbp));
      set(rbp, memory_.load(frame, 8, position_));
      set(rsp, {frame + 8});
      return true;
    }
    case ZYDIS_MNEMONIC_PAUSE:
      ++counts_.pauses;
      return true;
    case ZYDIS_MNEMONIC_MFENCE:
      ++counts_.atomics;
      return true;
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_ENDBR64:
    case ZYDIS_MNEMONIC_LFENCE:
    case ZYDIS_MNEMONIC_SFENCE:
      return true;
    default:
      return false;
  }
}

bool Emulator::run_move(const Decoded& instruction) {
  const auto& [to, from, unused] = instruction.operands;
  const std::uint8_t width = instruction.width;
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
      write(to, read(from));
      return true;
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
      write(to, make(Op::sign_extend, from.size, read(from)));
      return true;
    case ZYDIS_MNEMONIC_CWDE:
    case ZYDIS_MNEMONIC_CDQE:
      write({Operand::Kind::general, width, rax}, make(Op::sign_extend, width / 2, get(rax)));
      return true;
    case ZYDIS_MNEMONIC_CDQ:
    case ZYDIS_MNEMONIC_CQO:
      set(rdx, make(Op::shift_signed, width, get(rax), {8ULL * width - 1}));
      return true;
    case ZYDIS_MNEMONIC_LEA:
      if (from.is_thread_local) return false;
      write(to, address_of(from));
      return true;
    case ZYDIS_MNEMONIC_PUSH:
      if (width == 8) push(read(to));
      return width == 8;
    case ZYDIS_MNEMONIC_POP:
      if (width != 8 || to.kind != Operand::Kind::general) return false;
      write(to, pop());
      return true;
    case ZYDIS_MNEMONIC_XCHG: {
      // Memory goes first, as the register may be a part of its address.
      const auto& [first, second] =
          from.kind == Operand::Kind::memory ? std::tie(from, to) : std::tie(to, from);
      const Word old = read(first);
      write(first, read(second));
      write(second, old);
      return true;
    }
    case ZYDIS_MNEMONIC_SETO:
      write(to, holds(instruction.condition));
      return true;
    case ZYDIS_MNEMONIC_CMOVO: {
      const Word other = read(from);
      write(to, decide(holds(instruction.condition)) ? other : read(to));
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

void Emulator::run_string(const Decoded& instruction, bool copies) {
  if (!start_.is_ordinary()) throw Halt();
  const std::size_t size = instruction.width;
  const std::uint64_t left = instruction.repeats ? rely_on(get(rcx)) : 1;
  if (left == 0) return;
  const std::uint64_t target = rely_on(get(rdi));
  memory_.store(
      target, size,
      copies ? memory_.load(rely_on(get(rsi)), size, position_) : expressions_.narrow(get(rax), size));
  set(rdi, {target + size});
  if (copies) set(rsi, {get(rsi).bits + size});
  if (instruction.repeats) set(rcx, {left - 1});
  if (left > 1) next_ = position_;
}

}  // namespace vgrid::busywait
