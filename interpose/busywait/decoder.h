// x86-64 instructions in the short form that the emulator runs them from.
#pragma once

#include <Zydis/DecoderTypes.h>

#include "interpose/busywait/memory_cache.h"

namespace vgrid::busywait {

constexpr std::uint8_t kNoRegister = 0xff;

struct Operand {
  enum class Kind : std::uint8_t { none, general, high_byte, vector, memory, constant };

  Kind kind = Kind::none;
  /// In bytes.
  std::uint8_t size = 0;
  /// The register, or an address's base.
  std::uint8_t number = kNoRegister;
  std::uint8_t index = kNoRegister;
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
  bool is_atomic = false;
  /// An AVX encoding, which clears the rest of the register that it writes.
  bool is_avx = false;
  std::array<Operand, 3> operands;
};

/// Decodes one guest's code as it is now. What has not changed since any earlier emulation is not decoded
/// again.
class Decoder {
 public:
  explicit Decoder(MemoryCache& memory) : memory_(memory) { ++decoders_; }
  Decoder(const Decoder&) = delete;
  ~Decoder() { --decoders_; }

  /// Valid until the next call. Throws Halt for a form that the emulator lacks.
  const Decoded& at(std::uint64_t address) {
    const std::uint64_t offset = address - start_;
    const bool is_known = block_ && offset < kBlockSize && block_->places[offset] != 0;
    return is_known ? block_->instructions[block_->places[offset] - 1] : decode_anew(address);
  }

 private:
  static constexpr std::size_t kBlockSize = MemoryCache::kBlockSize;
  struct Block {
    /// The MemoryCache that last found the guest to have this code.
    std::uint64_t checked_by = 0;
    std::vector<Decoded> instructions;
    /// For each offset, one more than the place of its instruction.
    std::array<std::uint16_t, kBlockSize> places{};
    std::array<std::uint8_t, kBlockSize> code{};
    std::size_t last_offset = kBlockSize;
    std::array<std::uint8_t, 2 * ZYDIS_MAX_INSTRUCTION_LENGTH> last_code{};
    Decoded last;
  };

  const Decoded& decode_anew(std::uint64_t address);

  static inline int decoders_ = 0;
  MemoryCache& memory_;
  std::uint64_t start_ = 0;
  const Block* block_ = nullptr;
};

/// Whether an instruction reads and writes memory in one step that no other core can come between.
bool is_atomic(const ZydisDecodedInstruction& instruction);

}  // namespace vgrid::busywait
