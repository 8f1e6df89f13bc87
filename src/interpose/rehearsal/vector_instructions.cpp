// The vector instructions that copy and clear memory, and that turn a clock's reading into seconds.
#include <algorithm>
#include <bit>
#include <cmath>

#include "interpose/rehearsal/processor.h"

namespace vgrid::rehearsal {
namespace {

constexpr std::size_t kLaneSize = 8;

double as_double(Word word) { return std::bit_cast<double>(word.bits); }

}  // namespace

Processor::Lanes Processor::read_lanes(const Operand& operand, std::size_t size) {
  Lanes lanes;
  for (std::size_t i = 0; i < size / kLaneSize; ++i) {
    if (operand.kind == Operand::Kind::memory) {
      lanes.at(i) = memory_.load(rely_on(address_of(operand)) + i * kLaneSize, kLaneSize);
      continue;
    }
    Register& lane = vectors_.at(operand.number).at(i);
    if (!lane.is_written && (i >= 2 || operand.number >= 16)) throw Halt();
    lanes.at(i) = lane.get();
  }
  return lanes;
}

void Processor::write_lanes(const Decoded& instruction, const Lanes& lanes, std::size_t size) {
  const Operand& target = instruction.operands[0];
  const std::size_t count = size / kLaneSize;
  if (target.kind == Operand::Kind::memory) {
    for (std::size_t i = 0; i < count; ++i)
      memory_.store(rely_on(address_of(target)) + i * kLaneSize, kLaneSize, lanes.at(i));
    return;
  }
  for (std::size_t i = 0; i < (instruction.is_avx ? kLanes : count); ++i) {
    vectors_.at(target.number)[i].set(i < count ? lanes[i] : Word());
  }
}

bool Processor::run_vector(const Decoded& instruction) {
  const std::size_t count = instruction.operand_count;
  const ZydisMnemonic mnemonic = instruction.mnemonic;
  if (mnemonic == ZYDIS_MNEMONIC_VZEROUPPER) {
    for (std::size_t number = 0; number < 16; ++number) {
      for (Register& lane : std::span(vectors_[number]).subspan(2)) lane.set({});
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
    case ZYDIS_MNEMONIC_VXORPS:
      write_lanes(instruction, {}, to.size);
      return b.kind == Operand::Kind::vector && a.number == b.number;
    case ZYDIS_MNEMONIC_PUNPCKLQDQ:
    case ZYDIS_MNEMONIC_MOVLHPS:
    case ZYDIS_MNEMONIC_MOVHPS:
      if (to.kind != Operand::Kind::vector) return false;
      write_lanes(instruction, {read_lanes(a, kLaneSize)[0], read_lanes(b, kLaneSize)[0]}, 2 * kLaneSize);
      return true;
    default:
      return !instruction.is_avx && run_scalar_double(instruction);
  }
}

bool Processor::run_scalar_double(const Decoded& instruction) {
  const Operand& a = instruction.operands[0];
  const Operand& b = instruction.operands[1];
  const auto give = [&](double value, Marks marks) {
    write_lanes(instruction, {Word{std::bit_cast<std::uint64_t>(value), marks}}, kLaneSize);
    return true;
  };
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_MOVSD:
      write_lanes(instruction, {read(b)}, b.kind == Operand::Kind::memory ? 2 * kLaneSize : kLaneSize);
      return true;
    case ZYDIS_MNEMONIC_CVTSI2SD:
      return give(static_cast<double>(sign_extended(read(b).bits, b.size)), mix(read(b)));
    case ZYDIS_MNEMONIC_ADDSD:
      return give(as_double(read(a)) + as_double(read(b)), mix(read(a), read(b)));
    case ZYDIS_MNEMONIC_SUBSD:
      return give(as_double(read(a)) - as_double(read(b)), mix(read(a), read(b)));
    case ZYDIS_MNEMONIC_MULSD:
      return give(as_double(read(a)) * as_double(read(b)), mix(read(a), read(b)));
    case ZYDIS_MNEMONIC_DIVSD:
      return give(as_double(read(a)) / as_double(read(b)), mix(read(a), read(b)));
    case ZYDIS_MNEMONIC_COMISD:
    case ZYDIS_MNEMONIC_UCOMISD: {
      const double x = as_double(read(a));
      const double y = as_double(read(b));
      const std::uint64_t order = x < y ? kCarry : x == y ? kZero : 0ULL;
      flags_.set({std::isunordered(x, y) ? kCarry | kZero | kParity : order, mix(read(a), read(b))});
      return true;
    }
    default:
      return false;
  }
}

}  // namespace vgrid::rehearsal
