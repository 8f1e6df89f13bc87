// The vector instructions that copy and clear memory, and that turn a clock's reading into seconds.
#include <cmath>

#include "interpose/busywait/emulator.h"

namespace vgrid::busywait {
namespace {

constexpr std::size_t kLaneSize = 8;

}  // namespace

Emulator::Lanes Emulator::read_lanes(const Operand& operand, std::size_t size) {
  Lanes lanes;
  for (std::size_t i = 0; i < size / kLaneSize; ++i) {
    lanes.at(i) = operand.kind == Operand::Kind::memory
                      ? memory_.load(rely_on(address_of(operand)) + i * kLaneSize, kLaneSize, position_)
                      : get(lane_of(operand.number, i));
  }
  return lanes;
}

void Emulator::write_lanes(const Decoded& instruction, const Lanes& lanes, std::size_t size) {
  const Operand& target = instruction.operands[0];
  const std::size_t count = size / kLaneSize;
  if (target.kind == Operand::Kind::memory) {
    const std::uint64_t address = rely_on(address_of(target));
    // If its end is not mapped, nothing must be written.
    memory_.peek(address + size - 1, 1);
    for (std::size_t i = 0; i < count; ++i) memory_.store(address + i * kLaneSize, kLaneSize, lanes.at(i));
    return;
  }
  for (std::size_t i = 0; i < (instruction.is_avx ? kLanes : count); ++i)
    set(lane_of(target.number, i), i < count ? lanes[i] : Word());
}

bool Emulator::run_vector(const Decoded& instruction) {
  const std::size_t count = instruction.operand_count;
  const ZydisMnemonic mnemonic = instruction.mnemonic;
  if (mnemonic == ZYDIS_MNEMONIC_VZEROUPPER) {
    for (std::size_t vector = 0; vector < 16; ++vector) {
      for (std::size_t lane = 2; lane < kLanes; ++lane) set(lane_of(vector, lane), {});
    }
    return true;
  }
  if (count < 2) return false;
  // The older encoding has two operands, of which the first is also a source.
  const Operand& to = instruction.operands[0];
  const Operand& a = instruction.operands[count - 2];
  const Operand& b = instruction.operands[count - 1];
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_MOVAPD:
    case ZYDIS_MNEMONIC_MOVAPS:
    case ZYDIS_MNEMONIC_MOVDQA:
    case ZYDIS_MNEMONIC_MOVDQU:
    case ZYDIS_MNEMONIC_MOVUPD:
    case ZYDIS_MNEMONIC_MOVUPS:
    case ZYDIS_MNEMONIC_VMOVAPD:
    case ZYDIS_MNEMONIC_VMOVAPS:
    case ZYDIS_MNEMONIC_VMOVDQA:
    case ZYDIS_MNEMONIC_VMOVDQA64:
    case ZYDIS_MNEMONIC_VMOVDQU:
    case ZYDIS_MNEMONIC_VMOVDQU64:
    case ZYDIS_MNEMONIC_VMOVUPS:
      write_lanes(instruction, read_lanes(b, b.size), b.size);
      return true;
    case ZYDIS_MNEMONIC_MOVD:
    case ZYDIS_MNEMONIC_MOVQ:
    case ZYDIS_MNEMONIC_VMOVD:
    case ZYDIS_MNEMONIC_VMOVQ:
      if (to.kind == Operand::Kind::vector) {
        write_lanes(instruction, {read(b)}, 2 * kLaneSize);
      } else {
        write(to, read(b));
      }
      return true;
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_XORPD:
    case ZYDIS_MNEMONIC_XORPS:
    case ZYDIS_MNEMONIC_VPXOR:
    case ZYDIS_MNEMONIC_VXORPD:
    case ZYDIS_MNEMONIC_VXORPS:
      if (b.kind != Operand::Kind::vector || a.number != b.number) return run_packed(instruction);
      write_lanes(instruction, {}, to.size);
      return true;
    case ZYDIS_MNEMONIC_PUNPCKLQDQ:
    case ZYDIS_MNEMONIC_MOVLHPS:
    case ZYDIS_MNEMONIC_MOVHPS:
      if (to.kind != Operand::Kind::vector) {
        write(to, get(lane_of(b.number, 1)));
      } else {
        write_lanes(instruction, {read_lanes(a, kLaneSize)[0], read_lanes(b, kLaneSize)[0]}, 2 * kLaneSize);
      }
      return true;
    case ZYDIS_MNEMONIC_MOVSD:
    case ZYDIS_MNEMONIC_VMOVSD:
      if (to.kind == Operand::Kind::memory) {
        write(to, read(b));
      } else {
        write_lanes(instruction,
                    {read(b), b.kind == Operand::Kind::memory ? Word() : get(lane_of(a.number, 1))},
                    2 * kLaneSize);
      }
      return true;
    default:
      return run_packed(instruction) || run_scalar_double(instruction);
  }
}

// Compilers use these to fill in two or four neighbouring fields at once.
bool Emulator::run_packed(const Decoded& instruction) {
  const Operand& to = instruction.operands[0];
  const Operand& from = instruction.operands[1];
  const Operand& order = instruction.operands[2];
  if (instruction.is_avx || to.kind != Operand::Kind::vector) return false;
  const auto lane = [this](const Operand& operand, std::size_t i) {
    return read_lanes(operand, kLaneSize * (i + 1))[i];
  };
  const auto quarter = [&](const Operand& operand, std::size_t i) {
    return expressions_.narrow(
        i % 2 ? make(Op::shift_right, 8, lane(operand, i / 2), {32}) : lane(operand, i / 2), 4);
  };
  const auto by_lanes = [&](auto value) {
    write_lanes(instruction, {value(0), value(1)}, 2 * kLaneSize);
    return true;
  };
  const auto by_quarters = [&](auto value) {
    return by_lanes([&](std::size_t i) {
      return make(Op::bit_or, 8, value(2 * i), make(Op::shift_left, 8, value(2 * i + 1), {32}));
    });
  };
  const auto combine_lanes = [&](Op op) {
    return by_lanes([&](std::size_t i) { return make(op, 8, lane(to, i), lane(from, i)); });
  };
  const auto combine_quarters = [&](Op op) {
    return by_quarters([&](std::size_t i) { return make(op, 4, quarter(to, i), quarter(from, i)); });
  };
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_PADDQ:
      return combine_lanes(Op::add);
    case ZYDIS_MNEMONIC_PSUBQ:
      return combine_lanes(Op::subtract);
    case ZYDIS_MNEMONIC_PAND:
      return combine_lanes(Op::bit_and);
    case ZYDIS_MNEMONIC_POR:
      return combine_lanes(Op::bit_or);
    case ZYDIS_MNEMONIC_PXOR:
      return combine_lanes(Op::bit_xor);
    case ZYDIS_MNEMONIC_PADDD:
      return combine_quarters(Op::add);
    case ZYDIS_MNEMONIC_PSUBD:
      return combine_quarters(Op::subtract);
    case ZYDIS_MNEMONIC_PCMPEQD:
      return by_quarters([&](std::size_t i) {
        return make(Op::subtract, 4, {}, make(Op::equal, 4, quarter(to, i), quarter(from, i)));
      });
    case ZYDIS_MNEMONIC_PSHUFD:
      return by_quarters([&](std::size_t i) { return quarter(from, order.value >> 2 * i & 3); });
    case ZYDIS_MNEMONIC_PUNPCKLDQ:
      return by_quarters([&](std::size_t i) { return quarter(i % 2 ? from : to, i / 2); });
    case ZYDIS_MNEMONIC_PUNPCKHQDQ:
      return by_lanes([&](std::size_t i) { return lane(i ? from : to, 1); });
    case ZYDIS_MNEMONIC_MOVHLPS:
      return by_lanes([&](std::size_t i) { return lane(i ? to : from, 1); });
    case ZYDIS_MNEMONIC_SHUFPD:
      return by_lanes([&](std::size_t i) { return lane(i ? from : to, order.value >> i & 1); });
    case ZYDIS_MNEMONIC_MOVDDUP:
      return by_lanes([&](std::size_t) { return lane(from, 0); });
    default:
      return false;
  }
}

bool Emulator::run_scalar_double(const Decoded& instruction) {
  const Operand& to = instruction.operands[0];
  const Operand& a = instruction.operands[instruction.operand_count - 2];
  const Operand& b = instruction.operands[instruction.operand_count - 1];
  const auto ordinary = [&](Word value) {
    const int kind = std::fpclassify(std::bit_cast<double>(value.bits));
    if (!start_.has_usual_rounding() || (!ignores_flags_ && kind != FP_NORMAL && kind != FP_ZERO))
      throw Halt();
    return value;
  };
  const auto rounded = [&](Word value) {
    if (!ignores_flags_ && !start_.has_rounded()) throw Halt();
    return value;
  };
  const auto give = [&](Word value) {
    const Word upper = instruction.is_avx ? get(lane_of(a.number, 1)) : Word();
    write_lanes(instruction, {ordinary(value), upper}, instruction.is_avx ? 2 * kLaneSize : kLaneSize);
    return true;
  };
  const auto calculate = [&](Op op) {
    return give(rounded(make(op, 8, ordinary(read(a)), ordinary(read(b)))));
  };
  const auto is_less = [&](const Operand& x, const Operand& y) {
    return decide(make(Op::real_less, 8, ordinary(read(x)), ordinary(read(y))));
  };
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_CVTSI2SD:
    case ZYDIS_MNEMONIC_VCVTSI2SD:
      return give(rounded(make(Op::to_real, b.size, read(b))));
    case ZYDIS_MNEMONIC_CVTTSD2SI:
    case ZYDIS_MNEMONIC_VCVTTSD2SI: {
      const Word whole = rounded(make(Op::truncate, 8, ordinary(read(b))));
      const std::uint64_t limit = 1ULL << (to.size == 4 ? 31 : 62);
      if (!rely_on(make(Op::below, 8, make(Op::add, 8, whole, {limit}), {2 * limit}))) throw Halt();
      write(to, whole);
      return true;
    }
    case ZYDIS_MNEMONIC_ADDSD:
    case ZYDIS_MNEMONIC_VADDSD:
      return calculate(Op::real_add);
    case ZYDIS_MNEMONIC_SUBSD:
    case ZYDIS_MNEMONIC_VSUBSD:
      return calculate(Op::real_subtract);
    case ZYDIS_MNEMONIC_MULSD:
    case ZYDIS_MNEMONIC_VMULSD:
      return calculate(Op::real_multiply);
    case ZYDIS_MNEMONIC_DIVSD:
    case ZYDIS_MNEMONIC_VDIVSD:
      return calculate(Op::real_divide);
    case ZYDIS_MNEMONIC_MAXSD:
    case ZYDIS_MNEMONIC_VMAXSD:
      return give(read(is_less(b, a) ? a : b));
    case ZYDIS_MNEMONIC_MINSD:
    case ZYDIS_MNEMONIC_VMINSD:
      return give(read(is_less(a, b) ? a : b));
    case ZYDIS_MNEMONIC_COMISD:
    case ZYDIS_MNEMONIC_UCOMISD:
    case ZYDIS_MNEMONIC_VCOMISD:
    case ZYDIS_MNEMONIC_VUCOMISD: {
      const Word x = ordinary(read(a));
      const Word y = ordinary(read(b));
      const Word unordered = make(Op::unordered, 8, x, y);
      set(carry_flag, make(Op::bit_or, 1, make(Op::real_less, 8, x, y), unordered));
      set(zero_flag, make(Op::bit_or, 1, make(Op::real_equal, 8, x, y), unordered));
      set(parity_flag, unordered);
      set(sign_flag, {});
      set(overflow_flag, {});
      return true;
    }
    default:
      return false;
  }
}

}  // namespace vgrid::busywait
