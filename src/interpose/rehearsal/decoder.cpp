#include "interpose/rehearsal/decoder.h"

#include <Zydis/Zydis.h>

#include <algorithm>

namespace vgrid::rehearsal {
namespace {

using Code = std::array<std::uint8_t, ZYDIS_MAX_INSTRUCTION_LENGTH>;

struct Remembered {
  std::uint64_t address = 0;
  /// The Decoder that last found the guest to have this code.
  std::uint64_t checked_by = 0;
  Code code{};
  Decoded decoded;
};

std::uint8_t general_number(ZydisRegister name) {
  if (name == ZYDIS_REGISTER_NONE || name == ZYDIS_REGISTER_RIP) return no_register;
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
                  .is_avx = full.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY};
  if (decoded.mnemonic == ZYDIS_MNEMONIC_NOP) return decoded;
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

Decoder::Decoder(ShadowMemory& memory) : memory_(memory) {
  static std::uint64_t made = 0;
  number_ = ++made;
}

const Decoded& Decoder::at(std::uint64_t address) {
  constexpr int kBits = 14;
  static std::vector<Remembered> table(1 << kBits);
  Remembered& slot = table[((address >> 12) * 0x9e3779b97f4a7c15 >> (64 - kBits) ^ address) % (1 << kBits)];
  if (slot.address == address && slot.checked_by == number_) return slot.decoded;
  Code code{};
  const std::size_t size = memory_.read_code(address, code);
  if (slot.address != address || slot.code != code)
    slot = {address, 0, code, decode(std::span(code).first(size), address)};
  slot.checked_by = number_;
  return slot.decoded;
}

}  // namespace vgrid::rehearsal
