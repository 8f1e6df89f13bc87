// Arithmetic and logic. A counter's mark lasts through additions, and ends at a small mask.
#include <bit>

#include "interpose/rehearsal/processor.h"

namespace vgrid::rehearsal {
namespace {

/// A counter under such a mask only makes a loop do something in every so many rounds.
constexpr std::uint64_t kLargestDivider = 0xff;

/// The idiom for zero, whose result does not depend on the register.
bool names_one_register(const Operand& a, const Operand& b) {
  return a.kind == Operand::Kind::general && b.kind == a.kind && a.number == b.number;
}

}  // namespace

Word Processor::add(Word a, Word b, std::size_t size, bool subtracts, Word carry) {
  const auto sum = [&](__int128 x, __int128 y) {
    return subtracts ? x - y - carry.bits : x + y + carry.bits;
  };
  const __int128 plain = sum(cut(a.bits, size), cut(b.bits, size));
  const Word result{cut(static_cast<std::uint64_t>(plain), size),
                    static_cast<Marks>(a.marks | b.marks | carry.marks)};
  set_flags(
      result, size, plain != result.bits,
      sum(sign_extended(a.bits, size), sign_extended(b.bits, size)) != sign_extended(result.bits, size));
  return result;
}

Word Processor::mask(Word a, Word b, std::size_t size) {
  if (a.marks == 0) std::swap(a, b);
  Word result{a.bits & b.bits, static_cast<Marks>(a.marks & (kFromClock | kFromEarlierClock))};
  if (b.marks == 0 && cut(b.bits, size) <= kLargestDivider) {
    for (std::size_t counter = 0; a.marks >= counter_mark(counter) && counter < kMostCounters; ++counter) {
      if (a.marks & counter_mark(counter))
        bits_that_matter_[counter] |= std::bit_ceil(cut(b.bits, size) + 1) - 1;
    }
  } else {
    result.marks = mix(a, b);
  }
  set_flags(result, size, false, false);
  return result;
}

void Processor::shift(const Decoded& instruction) {
  const auto& [target, distance, unused] = instruction.operands;
  const Word value = read(target);
  const Word by = read(distance);
  const unsigned width = 8 * target.size;
  const unsigned count = by.bits % (width == 64 ? 64 : 32);
  if (count >= width) throw Halt();
  Word result{value.bits, mix(value, by)};
  const bool leftwards = instruction.mnemonic == ZYDIS_MNEMONIC_SHL;
  const bool is_signed = instruction.mnemonic == ZYDIS_MNEMONIC_SAR;
  if (count > 0) {
    result.bits = leftwards   ? value.bits << count
                  : is_signed ? sign_extended(value.bits, target.size) >> count
                              : value.bits >> count;
    const bool carry = value.bits >> (leftwards ? width - count : count - 1) & 1;
    const bool sign_changed = (value.bits ^ result.bits) >> (width - 1) & 1;
    set_flags(result, target.size, carry, sign_changed);
  }
  write(target, result);
}

void Processor::multiply(const Decoded& instruction) {
  const std::size_t size = instruction.width;
  const std::size_t count = instruction.operand_count;
  if (size < 4) throw Halt();
  const Word a = read(instruction.operands[count - 1]);
  const Word b = count == 1 ? get(rax) : read(instruction.operands[count - 2]);
  const bool is_signed = instruction.mnemonic == ZYDIS_MNEMONIC_IMUL;
  const auto widened = [&](std::uint64_t bits) -> unsigned __int128 {
    return is_signed ? __int128{sign_extended(bits, size)} : __int128{cut(bits, size)};
  };
  const unsigned __int128 product = widened(a.bits) * widened(b.bits);
  const Word low{cut(static_cast<std::uint64_t>(product), size), mix(a, b)};
  const bool overflows = product != widened(low.bits);
  set_flags(low, size, overflows, overflows);
  if (count > 1) {
    write(instruction.operands[0], low);
    return;
  }
  set(rax, low);
  set(rdx, {cut(static_cast<std::uint64_t>(product >> 8 * size), size), low.marks});
}

void Processor::divide(const Decoded& instruction) {
  const std::size_t size = instruction.width;
  const Word divisor = read(instruction.operands[0]);
  const auto marks = static_cast<Marks>(mix(get(rax), get(rdx)) | mix(divisor));
  const bool is_signed = instruction.mnemonic == ZYDIS_MNEMONIC_IDIV;
  const auto widened = [&](std::uint64_t bits) {
    return is_signed ? __int128{sign_extended(bits, size)} : __int128{cut(bits, size)};
  };
  const __int128 dividend = widened(get(rax).bits);
  // Compilers fill the upper half only with zeros or the sign.
  if (size < 4 || divisor.bits == 0 || widened(get(rdx).bits) != (dividend < 0 ? -1 : 0)) throw Halt();
  set(rax, {cut(static_cast<std::uint64_t>(dividend / widened(divisor.bits)), size), marks});
  set(rdx, {cut(static_cast<std::uint64_t>(dividend % widened(divisor.bits)), size), marks});
}

bool Processor::run_integer(const Decoded& instruction) {
  constexpr std::uint8_t kIfCarry = 2;
  constexpr std::uint8_t kIfZero = 4;
  const ZydisMnemonic mnemonic = instruction.mnemonic;
  const auto& [a, b, unused] = instruction.operands;
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_ADD:
    case ZYDIS_MNEMONIC_SUB:
      write(a, add(read(a), read(b), a.size, mnemonic == ZYDIS_MNEMONIC_SUB));
      return true;
    case ZYDIS_MNEMONIC_ADC:
    case ZYDIS_MNEMONIC_SBB:
      write(a, add(read(a), read(b), a.size, mnemonic == ZYDIS_MNEMONIC_SBB, holds(kIfCarry)));
      return true;
    case ZYDIS_MNEMONIC_CMP:
      add(read(a), read(b), a.size, true);
      return true;
    case ZYDIS_MNEMONIC_NEG:
      write(a, add({}, read(a), a.size, true));
      return true;
    case ZYDIS_MNEMONIC_INC:
    case ZYDIS_MNEMONIC_DEC: {
      const std::uint64_t carry = flags_.word.bits & kCarry;
      write(a, add(read(a), {1}, a.size, mnemonic == ZYDIS_MNEMONIC_DEC));
      flags_.word.bits = (flags_.word.bits & ~kCarry) | carry;
      return true;
    }
    case ZYDIS_MNEMONIC_XADD: {
      const Word old = read(a);
      write(a, add(old, read(b), a.size, false));
      write(b, old);
      return true;
    }
    case ZYDIS_MNEMONIC_CMPXCHG: {
      const Operand expected{Operand::Kind::general, a.size, rax};
      add(read(expected), read(a), a.size, true);
      const bool equal = holds(kIfZero).bits != 0;
      write(equal ? a : expected, read(equal ? b : a));
      return true;
    }
    case ZYDIS_MNEMONIC_AND:
      write(a, mask(read(a), read(b), a.size));
      return true;
    case ZYDIS_MNEMONIC_TEST:
      mask(read(a), read(b), a.size);
      return true;
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR: {
      const bool clears = mnemonic == ZYDIS_MNEMONIC_XOR && names_one_register(a, b);
      const Word x = clears ? Word() : read(a);
      const Word y = clears ? Word() : read(b);
      const Word result{mnemonic == ZYDIS_MNEMONIC_OR ? x.bits | y.bits : x.bits ^ y.bits, mix(x, y)};
      set_flags(result, a.size, false, false);
      write(a, result);
      return true;
    }
    case ZYDIS_MNEMONIC_NOT:
      write(a, {~read(a).bits, mix(read(a))});
      return true;
    case ZYDIS_MNEMONIC_BT: {
      const Word flags = flags_.get();
      flags_.set({(flags.bits & ~kCarry) | (read(a).bits >> read(b).bits % (8 * a.size) & 1),
                  static_cast<Marks>(flags.marks | mix(read(a), read(b)))});
      // With a register as the index, a place in memory is the start of a longer string of bits.
      return a.kind != Operand::Kind::memory || b.kind == Operand::Kind::constant;
    }
    case ZYDIS_MNEMONIC_SHL:
    case ZYDIS_MNEMONIC_SHR:
    case ZYDIS_MNEMONIC_SAR:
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

}  // namespace vgrid::rehearsal
