// Arithmetic and logic. The adjust flag is left alone, as nothing in 64-bit code tests it.
#include <bit>

#include "interpose/busywait/emulator.h"

namespace vgrid::busywait {
namespace {

/// The idiom for zero, whose result does not depend on the register.
bool names_one_register(const Operand& a, const Operand& b) {
  return a.kind == Operand::Kind::general && b.kind == a.kind && a.number == b.number;
}

}  // namespace

Word Emulator::add(Word a, Word b, std::size_t size, bool subtracts) {
  const Word result = make(subtracts ? Op::subtract : Op::add, size, a, b);
  set_flags(subtracts ? PendingFlags::After::subtraction : PendingFlags::After::addition, size, a, b, result);
  return result;
}

Word Emulator::logic(Op op, Word a, Word b, std::size_t size) {
  const Word result = make(op, size, a, b);
  set_flags(PendingFlags::After::logic, size, a, b, result);
  return result;
}

// In two steps, of which at most one carries. If both overflow, the second has undone the first.
void Emulator::add_with_carry(const Decoded& instruction) {
  const auto& [a, b, unused] = instruction.operands;
  const bool subtracts = instruction.mnemonic == ZYDIS_MNEMONIC_SBB;
  const bool cancels = subtracts && names_one_register(a, b);
  const Word x = cancels ? Word() : read(a);
  const Word y = cancels ? Word() : read(b);
  const Word carry_in = get(carry_flag);
  const Word first = add(x, y, a.size, subtracts);
  const Word carried = get(carry_flag);
  const Word overflowed = get(overflow_flag);
  write(a, add(first, carry_in, a.size, subtracts));
  set(carry_flag, make(Op::bit_or, 1, carried, get(carry_flag)));
  set(overflow_flag, make(Op::bit_xor, 1, overflowed, get(overflow_flag)));
}

void Emulator::compare_and_exchange_pair(const Decoded& instruction) {
  const std::uint64_t address = rely_on(address_of(instruction.operands[0]));
  if (address % 16 != 0) throw Halt();
  const Word low = memory_.load(address, 8, position_);
  const Word high = memory_.load(address + 8, 8, position_);
  const bool equal =
      decide(make(Op::bit_and, 1, make(Op::equal, 8, low, get(rax)), make(Op::equal, 8, high, get(rdx))));
  memory_.store(address, 8, equal ? get(rbx) : low, true);
  memory_.store(address + 8, 8, equal ? get(rcx) : high, true);
  set(rax, low);
  set(rdx, high);
  set(zero_flag, {equal});
}

void Emulator::test_bit(const Decoded& instruction) {
  const auto& [target, index, unused] = instruction.operands;
  const std::uint64_t number = rely_on(read(index));
  // With a register as the index, a place in memory is the start of a longer string of bits.
  if (target.kind == Operand::Kind::memory && index.kind != Operand::Kind::constant &&
      number >= 8U * target.size)
    throw Halt();
  const Word old = read(target);
  const Word bit{1ULL << number % (8 * target.size)};
  const ZydisMnemonic mnemonic = instruction.mnemonic;
  if (mnemonic == ZYDIS_MNEMONIC_BTS) write(target, make(Op::bit_or, target.size, old, bit));
  if (mnemonic == ZYDIS_MNEMONIC_BTR) write(target, make(Op::bit_and, target.size, old, {~bit.bits}));
  if (mnemonic == ZYDIS_MNEMONIC_BTC) write(target, make(Op::bit_xor, target.size, old, bit));
  set(carry_flag, make(Op::below, target.size, {}, make(Op::bit_and, target.size, old, bit)));
}

void Emulator::count_bits(const Decoded& instruction) {
  const auto& [target, source, unused] = instruction.operands;
  const std::uint64_t bits = rely_on(read(source));
  const ZydisMnemonic mnemonic = instruction.mnemonic;
  // For zero, the results depend on the processor.
  if (bits == 0 && mnemonic != ZYDIS_MNEMONIC_POPCNT) throw Halt();
  const std::uint64_t count = mnemonic == ZYDIS_MNEMONIC_POPCNT ? std::popcount(bits)
                              : mnemonic == ZYDIS_MNEMONIC_BSR  ? std::bit_width(bits) - 1
                                                                : std::countr_zero(bits);
  for (const Register flag : {carry_flag, parity_flag, sign_flag, overflow_flag}) set(flag, {});
  set(zero_flag, {(mnemonic == ZYDIS_MNEMONIC_TZCNT ? count : bits) == 0});
  write(target, {count});
}

void Emulator::shift(const Decoded& instruction) {
  const auto& [target, distance, unused] = instruction.operands;
  const std::size_t size = target.size;
  const Word value = read(target);
  const std::uint64_t count = rely_on(read(distance)) % (size == 8 ? 64 : 32);
  if (count >= 8 * size) throw Halt();
  if (count == 0) return write(target, value);
  const ZydisMnemonic mnemonic = instruction.mnemonic;
  const auto bit_of = [&](Word word, std::uint64_t number) {
    return make(Op::bit_and, size, make(Op::shift_right, size, word, {number}), {1});
  };
  const bool leftwards = mnemonic == ZYDIS_MNEMONIC_SHL || mnemonic == ZYDIS_MNEMONIC_ROL;
  const Op op = leftwards                        ? Op::shift_left
                : mnemonic == ZYDIS_MNEMONIC_SAR ? Op::shift_signed
                                                 : Op::shift_right;
  Word result = make(op, size, value, {count});
  if (mnemonic == ZYDIS_MNEMONIC_ROL || mnemonic == ZYDIS_MNEMONIC_ROR) {
    const Op back = leftwards ? Op::shift_right : Op::shift_left;
    result = make(Op::bit_or, size, result, make(back, size, value, {8 * size - count}));
  } else {
    set_flags(PendingFlags::After::logic, size, {}, {}, result);
  }
  set(carry_flag, bit_of(value, leftwards ? 8 * size - count : count - 1));
  if (count == 1) set(overflow_flag, make(Op::less, size, make(Op::bit_xor, size, value, result)));
  write(target, result);
}

void Emulator::multiply(const Decoded& instruction) {
  const std::size_t size = instruction.width;
  const std::size_t count = instruction.operand_count;
  if (size < 4) throw Halt();
  const Word a = read(instruction.operands[count - 1]);
  const Word b = count == 1 ? get(rax) : read(instruction.operands[count - 2]);
  const bool is_signed = instruction.mnemonic == ZYDIS_MNEMONIC_IMUL;
  const Word low = make(Op::multiply, size, a, b);
  const Word high = make(is_signed ? Op::signed_high_product : Op::high_product, size, a, b);
  const Word expected = is_signed ? make(Op::shift_signed, size, low, {8 * size - 1}) : Word();
  const Word overflows = make(Op::bit_xor, 1, make(Op::equal, size, high, expected), {1});
  set_flags(PendingFlags::After::logic, size, {}, {}, low);
  set(carry_flag, overflows);
  set(overflow_flag, overflows);
  if (count > 1) return write(instruction.operands[0], low);
  set(rax, low);
  set(rdx, high);
}

void Emulator::divide(const Decoded& instruction) {
  const std::size_t size = instruction.width;
  if (size < 4) throw Halt();
  const bool is_signed = instruction.mnemonic == ZYDIS_MNEMONIC_IDIV;
  const Word divisor{rely_on(read(instruction.operands[0]))};
  const Word dividend = get(rax);
  // Compilers fill the upper half only with zeros or the sign.
  const Word expected = is_signed ? make(Op::shift_signed, size, dividend, {8 * size - 1}) : Word();
  const bool may_fault = divisor.bits == 0 || (is_signed && sign_extended(divisor.bits, size) == -1);
  if (may_fault || !rely_on(make(Op::equal, size, get(rdx), expected))) throw Halt();
  set(rax, make(is_signed ? Op::signed_divide : Op::divide, size, dividend, divisor));
  set(rdx, make(is_signed ? Op::signed_remainder : Op::remainder, size, dividend, divisor));
}

bool Emulator::run_integer(const Decoded& instruction) {
  const ZydisMnemonic mnemonic = instruction.mnemonic;
  const auto& [a, b, unused] = instruction.operands;
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
      write(a, add(read(a), read(b), a.size, mnemonic == ZYDIS_MNEMONIC_SUB));
      return true;
    case ZYDIS_MNEMONIC_ADC:
    case ZYDIS_MNEMONIC_SBB:
      add_with_carry(instruction);
      return true;
    case ZYDIS_MNEMONIC_CMP:
      add(read(a), read(b), a.size, true);
      return true;
    case ZYDIS_MNEMONIC_NEG:
      write(a, add({}, read(a), a.size, true));
      return true;
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC: {
      const Word carry = get(carry_flag);
      write(a, add(read(a), {1}, a.size, mnemonic == ZYDIS_MNEMONIC_DEC));
      set(carry_flag, carry);
      return true;
    }
    case ZYDIS_MNEMONIC_XADD: {
      if (a.kind != Operand::Kind::memory) return false;
      const Word old = read(a);
      write(a, add(old, read(b), a.size, false));
      write(b, old);
      return true;
    }
    case ZYDIS_MNEMONIC_CMPXCHG: {
      if (a.kind != Operand::Kind::memory) return false;
      const Operand expected{Operand::Kind::general, a.size, rax};
      const Word old = read(a);
      add(read(expected), old, a.size, true);
      const bool equal = decide(get(zero_flag));
      write(a, equal ? read(b) : old);
      if (!equal) write(expected, old);
      return true;
    }
    case ZYDIS_MNEMONIC_CMPXCHG16B:
      compare_and_exchange_pair(instruction);
      return true;
    case ZYDIS_MNEMONIC_AND:
      write(a, logic(Op::bit_and, read(a), read(b), a.size));
      return true;
    case ZYDIS_MNEMONIC_TEST: {
      const Word x = read(a);
      logic(Op::bit_and, x, names_one_register(a, b) ? x : read(b), a.size);
      return true;
    }
    case ZYDIS_MNEMONIC_OR:
      write(a, logic(Op::bit_or, read(a), read(b), a.size));
      return true;
    case ZYDIS_MNEMONIC_XOR:
      write(a, names_one_register(a, b) ? logic(Op::bit_xor, {}, {}, a.size)
                                        : logic(Op::bit_xor, read(a), read(b), a.size));
      return true;
    case ZYDIS_MNEMONIC_NOT:
      write(a, make(Op::bit_xor, a.size, read(a), {~0ULL}));
      return true;
    case ZYDIS_MNEMONIC_BSWAP:
      write(a, {__builtin_bswap64(rely_on(read(a))) >> (64 - 8 * a.size)});
      return true;
    case ZYDIS_MNEMONIC_BT:
    case ZYDIS_MNEMONIC_BTC:
    case ZYDIS_MNEMONIC_BTR:
    case ZYDIS_MNEMONIC_BTS:
      test_bit(instruction);
      return true;
    case ZYDIS_MNEMONIC_BSF:
    case ZYDIS_MNEMONIC_BSR:
    case ZYDIS_MNEMONIC_POPCNT:
    case ZYDIS_MNEMONIC_TZCNT:
      count_bits(instruction);
      return true;
    case ZYDIS_MNEMONIC_ROL:
    case ZYDIS_MNEMONIC_ROR:
    case ZYDIS_MNEMONIC_SAR:
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHR:
      shift(instruction);
      return true;
    case ZYDIS_MNEMONIC_MUL:
    case ZYDIS_MNEMONIC_IMUL:
      multiply(instruction);
      return true;
    case ZYDIS_MNEMONIC_DIV:
    case ZYDIS_MNEMONIC_IDIV:
      divide(instruction);
      return true;
    default:
      return false;
  }
}

}  // namespace vgrid::busywait
