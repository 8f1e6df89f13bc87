#include "interpose/busywait/code_scan.h"

#include <Zydis/Zydis.h>
#include <elf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "core/random.h"
#include "interpose/busywait/decoder.h"

namespace vgrid::busywait {
namespace {

class Disassembler {
 public:
  explicit Disassembler(std::span<const std::uint8_t> code) : code_(code) {
    ZydisDecoderInit(&decoder_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  }

  /// Null if no whole instruction begins there.
  const ZydisDecodedInstruction* at(std::size_t offset) {
    const ZyanStatus status = ZydisDecoderDecodeInstruction(&decoder_, &context_, code_.data() + offset,
                                                            code_.size() - offset, &last_);
    return ZYAN_SUCCESS(status) ? &last_ : nullptr;
  }

  /// Whether the last one writes memory that is not at the top of the stack.
  bool writes_memory() const {
    ZydisDecodedOperand first;
    return last_.operand_count_visible > 0 &&
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder_, &context_, &last_, &first, 1)) &&
           first.type == ZYDIS_OPERAND_TYPE_MEMORY && (first.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) &&
           (first.mem.base != ZYDIS_REGISTER_RSP || first.mem.disp.value > 0);
  }

 private:
  std::span<const std::uint8_t> code_;
  ZydisDecoder decoder_;
  ZydisDecoderContext context_;
  ZydisDecodedInstruction last_;
};

/// A row of the table in .eh_frame_hdr, whose numbers count from the start of that section.
struct UnwindRow {
  std::int32_t function;
  std::int32_t description;
};

/// The start of a function's entry in .eh_frame, in the encoding that linkers use on x86-64.
struct Description {
  std::uint32_t length;
  std::uint32_t common;
  std::int32_t function;
  std::uint32_t size;
};

struct UnwindHeader {
  std::array<std::uint8_t, 4> encodings;
  std::int32_t frames;
  std::uint32_t rows;
};

std::optional<std::uint64_t> find_unwind_table(const GuestMemory& memory, const Mappings& mappings,
                                               const Mapping& library) {
  std::optional<std::uint64_t> base;
  for (const Mapping& mapping : mappings.all()) {
    if (mapping.start <= library.start && mapping.offset == 0 && mapping.is_of_same_file(library))
      base = mapping.start;
  }
  if (!base) return std::nullopt;
  const auto header = memory.read(GuestPtr<Elf64_Ehdr>{*base});
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return std::nullopt;
  const auto segments = memory.read(GuestPtr<Elf64_Phdr>{*base + header.e_phoff}, header.e_phnum);
  const auto first = std::ranges::find(segments, PT_LOAD, &Elf64_Phdr::p_type);
  const auto table = std::ranges::find(segments, PT_GNU_EH_FRAME, &Elf64_Phdr::p_type);
  if (first == segments.end() || table == segments.end()) return std::nullopt;
  return *base - (first->p_vaddr - first->p_offset) + table->p_vaddr;
}

// `code` may start in the middle of an instruction, but ends where one does. No instruction is longer than 15
// bytes, so one of the first 15 begins one, and decoding from there leads exactly to the end. So an offset
// that every such decoding passes is a true start.
std::vector<std::size_t> certain_starts(std::span<const std::uint8_t> code) {
  Disassembler disassembler(code);
  std::optional<std::vector<std::size_t>> agreed;
  for (std::size_t start = 0; start < ZYDIS_MAX_INSTRUCTION_LENGTH; ++start) {
    std::vector<std::size_t> way;
    std::size_t next = start;
    while (const auto* instruction = next < code.size() ? disassembler.at(next) : nullptr)
      way.push_back(std::exchange(next, next + instruction->length));
    if (next != code.size()) continue;
    if (!agreed) agreed = way;
    std::erase_if(*agreed, [&](std::size_t offset) { return !std::ranges::binary_search(way, offset); });
  }
  return agreed.value_or(std::vector<std::size_t>());
}

/// As offsets in `code`.
std::vector<std::uint64_t> search_library(const GuestMemory& memory, const Mappings& mappings,
                                          const Mapping& library, std::uint64_t from,
                                          std::span<const std::uint8_t> code) {
  constexpr std::array<std::uint8_t, 4> kUsualEncodings{1, 0x1b, 0x03, 0x3b};
  constexpr std::uint32_t kMostRows = 1 << 20;
  std::vector<std::uint64_t> offsets;
  try {
    const auto table = find_unwind_table(memory, mappings, library);
    const auto header = table ? memory.read(GuestPtr<UnwindHeader>{*table}) : UnwindHeader();
    if (header.encodings != kUsualEncodings || header.rows > kMostRows) return offsets;
    for (const UnwindRow& row : memory.read(GuestPtr<UnwindRow>{*table + sizeof header}, header.rows)) {
      const std::uint64_t start = *table + row.function;
      if (start - from >= code.size()) continue;
      const std::uint64_t place = *table + row.description;
      const auto description = memory.read(GuestPtr<Description>{place});
      if (place + offsetof(Description, function) + description.function != start ||
          description.size > code.size() - (start - from))
        continue;
      for (const std::size_t offset : atomics_in_function(code.subspan(start - from, description.size)))
        offsets.push_back(start - from + offset);
    }
  } catch (const CallError&) {
    // A program may unmap its own headers.
  }
  return offsets;
}

}  // namespace

std::optional<std::size_t> last_store_in(std::span<const std::uint8_t> code) {
  const std::vector<std::size_t> starts = certain_starts(code);
  Disassembler disassembler(code);
  const bool is_store = !starts.empty() &&
                        starts.back() + disassembler.at(starts.back())->length == code.size() &&
                        disassembler.writes_memory();
  return is_store ? std::optional(starts.back()) : std::nullopt;
}

std::vector<std::size_t> last_atomics_in(std::span<const std::uint8_t> code) {
  std::vector<std::size_t> starts = certain_starts(code);
  Disassembler disassembler(code);
  std::erase_if(starts, [&](std::size_t offset) {
    return !is_atomic(*disassembler.at(offset)) || !disassembler.writes_memory();
  });
  return starts;
}

std::vector<std::size_t> atomics_in_function(std::span<const std::uint8_t> code) {
  const auto may_be_atomic = [](std::uint8_t byte) { return byte == 0xf0 || byte == 0x86 || byte == 0x87; };
  std::vector<std::size_t> offsets;
  if (std::ranges::none_of(code, may_be_atomic)) return offsets;
  Disassembler disassembler(code);
  for (std::size_t offset = 0; offset < code.size();) {
    const ZydisDecodedInstruction* instruction = disassembler.at(offset);
    // The function has data in it, so what came before may have been data too.
    if (!instruction) return {};
    if (is_atomic(*instruction) && disassembler.writes_memory()) offsets.push_back(offset);
    offset += instruction->length;
  }
  return offsets;
}

// Every rank of an MPI job has the same libraries, so each stretch of code is decoded only once.
std::vector<std::uint64_t> atomics_in_library(const GuestMemory& memory, const Mappings& mappings,
                                              const Mapping& library, std::uint64_t from,
                                              std::span<const std::uint8_t> code) {
  static std::map<std::uint64_t, std::vector<std::uint64_t>> by_hash;
  const std::uint64_t hash = stable_hash({reinterpret_cast<const char*>(code.data()), code.size()},
                                         library.offset + from - library.start);
  const auto [known, is_new] = by_hash.try_emplace(hash);
  if (is_new) known->second = search_library(memory, mappings, library, from, code);
  std::vector<std::uint64_t> addresses = known->second;
  for (std::uint64_t& address : addresses) address += from;
  return addresses;
}

}  // namespace vgrid::busywait
