// x86-64 instructions in the short form that a rehearsal runs them from.
#pragma once

#include <Zydis/Mnemonic.h>

#include "interpose/rehearsal/shadow_memory.h"

namespace vgrid::rehearsal {

/// General registers are numbered in the processor's order.
enum General : std::uint8_t { rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, no_register = 16 };

struct Operand {
  enum class Kind : std::uint8_t { none, general, high_byte, vector, memory, constant };

  Kind kind = Kind::none;
  /// In bytes.
  std::uint8_t size = 0;
  /// The register, or an address's base.
  std::uint8_t number = no_register;
  std::uint8_t index = no_register;
  std::uint8_t scale = 0;
  bool is_thread_local = false;
  /// A constant, the target of a jump, or what an address adds.
  std::uint64_t value = 0;
};

struct Decoded {
  /// All conditional jumps are JO, moves CMOVO and sets SETO, with their `condition`.
  ZydisMnemonic mnemonic = ZYDIS_MNEMONIC_INVALID;
  std::uint8_t condition = 0;
  std::uint8_t length = 0;
  /// Of its operation, in bytes.
  std::uint8_t width = 0;
  std::uint8_t operand_count = 0;
  bool repeats = false;
  /// An AVX encoding, which clears the rest of the register that it writes.
  bool is_avx = false;
  std::array<Operand, 3> operands;
};

/// Decodes one guest's code as it is now. What has not changed since any earlier rehearsal is not decoded
/// again.
class Decoder {
 public:
  explicit Decoder(ShadowMemory& memory);

  /// Valid until the next call. Throws Halt for a form that rehearsals lack.
  const Decoded& at(std::uint64_t address);

 private:
  ShadowMemory& memory_;
  std::uint64_t number_;
};

}  // namespace vgrid::rehearsal
