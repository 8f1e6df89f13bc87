#include "interpose/busywait/decoder.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "interpose/busywait/expressions.h"

namespace vgrid::busywait {
namespace {

std::uint8_t general_number(ZydisRegister name) {
  if (name == ZYDIS_REGISTER_NONE || name == ZYDIS_REGISTER_RIP) return kNoRegister;
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
  if (ZydisRegisterGetClass(whole) != ZYDIS_REGCLASS_GPR64) throw Halt();
  return whole - ZYDIS_REGISTER_RAX;
}

Operand shorten(const ZydisDecodedOperand& full, std::uint64_t next) {
  using Kind = Operand::Kind;
  const auto size = static_cast<std::uint8_t>(full.size / 8);
  if (full.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    return {
        .kind = Kind::constant, .size = size, .value = full.imm.value.u + (full.imm.is_relative ? next : 0)};
  }
  if (full.type == ZYDIS_OPERAND_TYPE_MEMORY && full.mem.segment != ZYDIS_REGISTER_GS) {
    return {Kind::memory,
            size,
            general_number(full.mem.base),
            general_number(full.mem.index),
            full.mem.scale,
            full.mem.segment == ZYDIS_REGISTER_FS,
            full.mem.disp.value + (full.mem.base == ZYDIS_REGISTER_RIP ? next : 0)};
  }
  if (full.type != ZYDIS_OPERAND_TYPE_REGISTER) throw Halt();
  const ZydisRegister name = full.reg.value;
  const ZydisRegisterClass group = ZydisRegisterGetClass(name);
  if (group == ZYDIS_REGCLASS_XMM || group == ZYDIS_REGCLASS_YMM || group == ZYDIS_REGCLASS_ZMM) {
    return {Kind::vector, size, static_cast<std::uint8_t>(ZydisRegisterGetId(name))};
  }
  const bool high = name >= ZYDIS_REGISTER_AH && name <= ZYDIS_REGISTER_BH;
  return {high ? Kind::high_byte : Kind::general, size, general_number(name)};
}

ZydisMnemonic family_of(const ZydisDecodedInstruction& full) {
  const int row = full.opcode & 0xf0;
  const bool escaped =
      full.opcode_map == ZYDIS_OPCODE_MAP_0F && full.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
  if (escaped ? row == 0x80 : full.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && row == 0x70)
    return ZYDIS_MNEMONIC_JO;
  if (escaped && row == 0x40) return ZYDIS_MNEMONIC_CMOVO;
  if (escaped && row == 0x90) return ZYDIS_MNEMONIC_SETO;
  const bool does_nothing =
      full.meta.category == ZYDIS_CATEGORY_PREFETCH || full.meta.category == ZYDIS_CATEGORY_WIDENOP;
  return does_nothing ? ZYDIS_MNEMONIC_NOP : full.mnemonic;
}

Decoded decode(std::span<const std::uint8_t> code, std::uint64_t address) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction full;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &full, operands.data())))
    throw Halt();
  Decoded decoded{.mnemonic = family_of(full),
                  .condition = static_cast<std::uint8_t>(full.opcode & 15),
                  .length = full.length,
                  .width = static_cast<std::uint8_t>(full.operand_width / 8),
                  .repeats = (full.attributes & ZYDIS_ATTRIB_HAS_REP) != 0,
                  .is_atomic = is_atomic(full),
                  .is_avx = full.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY};
  if (decoded.mnemonic == ZYDIS_MNEMONIC_NOP) return decoded;
  if (full.avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID ||
      full.avx.rounding.mode != ZYDIS_ROUNDING_MODE_INVALID)
    throw Halt();
  // The linker pads a direct call with the prefix for short addresses.
  if (full.address_width != 64 && operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) throw Halt();
  for (const ZydisDecodedOperand& operand : std::span(operands).first(full.operand_count_visible)) {
    const bool masks_nothing = operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
                               operand.reg.value == ZYDIS_REGISTER_K0 &&
                               operand.encoding == ZYDIS_OPERAND_ENCODING_MASK;
    if (masks_nothing) continue;
    if (decoded.operand_count == decoded.operands.size()) throw Halt();
    decoded.operands[decoded.operand_count++] = shorten(operand, address + full.length);
  }
  return decoded;
}

}  // namespace

bool is_atomic(const ZydisDecodedInstruction& instruction) {
  const bool has_memory_operand =
      (instruction.attributes & ZYDIS_ATTRIB_HAS_MODRM) && instruction.raw.modrm.mod != 3;
  return (instruction.attributes & ZYDIS_ATTRIB_HAS_LOCK) ||
         (instruction.mnemonic == ZYDIS_MNEMONIC_XCHG && has_memory_operand);
}

const Decoded& Decoder::decode_anew(std::uint64_t address) {
  constexpr std::size_t kMostBlocks = 4096;
  static std::unordered_map<std::uint64_t, Block> blocks;
  // Another Decoder may point into the table.
  if (blocks.size() >= kMostBlocks && decoders_ == 1) {
    blocks.clear();
    block_ = nullptr;
  }
  const std::uint64_t start = address - address % kBlockSize;
  Block& block = blocks[start];
  if (block.checked_by != memory_.id()) {
    const auto bytes = memory_.from(start);
    if (bytes.empty()) throw Halt();
    if (std::memcmp(bytes.data(), block.code.data(), kBlockSize) != 0) {
      block = {};
      std::ranges::copy(bytes, block.code.begin());
    }
    block.checked_by = memory_.id();
  }
  std::tie(start_, block_) = std::pair(start, &block);
  const std::size_t offset = address - start;
  if (block.places[offset] != 0) return block.instructions[block.places[offset] - 1];

  std::array<std::uint8_t, 2 * ZYDIS_MAX_INSTRUCTION_LENGTH> code{};
  std::size_t size = std::min<std::size_t>(kBlockSize - offset, ZYDIS_MAX_INSTRUCTION_LENGTH);
  std::copy_n(&block.code[offset], size, code.begin());
  if (size < ZYDIS_MAX_INSTRUCTION_LENGTH) {
    const auto more = memory_.from(start + kBlockSize);
    if (!more.empty())
      size = std::copy_n(more.begin(), ZYDIS_MAX_INSTRUCTION_LENGTH, &code[size]) - code.data();
  }
  // An instruction that reaches into the next block is remembered with its bytes, as only this block has been
  // compared.
  if (block.last_offset != offset || block.last_code != code) {
    const Decoded decoded = decode(std::span(code).first(size), address);
    if (offset + decoded.length <= kBlockSize) {
      block.places[offset] = block.instructions.size() + 1;
      return block.instructions.emplace_back(decoded);
    }
    std::tie(block.last_offset, block.last_code, block.last) = std::tuple(offset, code, decoded);
  }
  return block.last;
}

}  // namespace vgrid::busywait
