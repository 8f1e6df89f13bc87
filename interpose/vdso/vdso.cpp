#include "interpose/vdso/vdso.h"

#include <Zydis/Zydis.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>

#include "core/embedded.h"
#include "interpose/trace/mappings.h"
#include "interpose/vdso/layout.h"

VGRID_EMBEDDED(vgrid_vdso)

namespace vgrid::fast {
namespace {

constexpr std::size_t kTrampolineSize = 40;
constexpr std::size_t kJumpSize = 5;
constexpr std::size_t kSyscallSize = 2;

struct Code {
  std::uint64_t address;
  std::string bytes{};

  Code& add(std::string_view more) {
    bytes += more;
    return *this;
  }
  /// An instruction that ends in its distance to `target`.
  Code& lead(std::string_view opcode, std::uint64_t target) {
    add(opcode);
    return add(bytes_of(static_cast<std::int32_t>(target - (address + bytes.size() + sizeof(std::int32_t)))));
  }
  /// Adds what `add_call` adds, with the stack pointer below the red zone.
  template <class AddCall>
  Code& past_red_zone(AddCall add_call) {
    using namespace std::string_view_literals;
    add("\x48\x8d\x64\x24\x80");  // lea -128(%rsp), %rsp
    add_call(*this);
    return add("\x48\x8d\xa4\x24\x80\0\0\0"sv);  // lea 128(%rsp), %rsp
  }
};

bool is_within_jump(std::uint64_t site, std::uint64_t page) {
  return std::max(site, page) - std::min(site, page) <= INT32_MAX - 2 * kPageSize;
}

/// Padding that nothing runs into, and that a short jump from just before the call at `site` can reach.
std::optional<std::uint64_t> find_padding(const GuestMemory& memory, std::uint64_t site) {
  std::array<char, INT8_MAX> code{};
  const std::size_t size = memory.read_some({site}, code);
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction next{};
  bool is_dead = false;
  for (std::size_t at = 0;
       ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, nullptr, &code[at], size - at, &next)) &&
       at + next.length < size;
       at += next.length) {
    if (is_dead && next.mnemonic == ZYDIS_MNEMONIC_NOP && next.length >= kJumpSize) return site + at;
    is_dead = next.mnemonic == ZYDIS_MNEMONIC_RET || next.mnemonic == ZYDIS_MNEMONIC_JMP;
  }
  return std::nullopt;
}

/// The library is not decoded: any of its bytes that could be a jump's distance to `target` count as a jump.
/// Code that comes from no file may change, so it always counts.
bool may_be_jumped_to(const Tracee& thread, std::uint64_t target) {
  constexpr std::uint64_t kLargestLibrary = 64 << 20;
  const Mappings mappings(thread.tid());
  const Mapping* library = mappings.find(target);
  if (!library || library->inode == 0 || library->is_writable || library->is_shared ||
      library->end - library->start > kLargestLibrary)
    return true;
  std::string code(library->end - library->start, '\0');
  if (thread.memory().read_some({library->start}, code) < code.size()) return true;
  const auto offset = static_cast<std::int64_t>(target - library->start);
  for (std::int64_t end = kJumpSize; end <= std::ssize(code); ++end) {
    const auto opcode = static_cast<std::uint8_t>(code[end - 2]);
    const bool is_short_jump = opcode >> 4 == 7 || opcode == 0xeb || (opcode >= 0xe0 && opcode <= 0xe3);
    std::int32_t distance = 0;
    std::memcpy(&distance, &code[end - sizeof distance], sizeof distance);
    if (end + distance == offset || (is_short_jump && end + (distance >> 24) == offset)) return true;
  }
  return false;
}

}  // namespace

bool Vdso::install(pid_t process, GuestPtr<char> place) {
  std::string image(vgrid_vdso().substr(0, kFirstTrampoline));
  image.resize(kPageSize);
  if (GuestMemory(process).patch({place.address}, image)) place_ = place;
  return is_installed();
}

void Vdso::note_mapped(pid_t process) const {
  GuestMemory(process).patch({place_.address + kMappedFlag}, "\1");
}

std::optional<std::uint64_t> Vdso::take_trampoline(const Tracee& thread, std::uint64_t site,
                                                   std::uint64_t page) {
  const std::uint64_t offset = kFirstTrampoline + sites_.size() * kTrampolineSize;
  if (offset + kTrampolineSize > kPageSize || std::ranges::count(sites_, site) > 0 ||
      !is_within_jump(site, page))
    return std::nullopt;
  const std::uint64_t trampoline = page + offset;
  sites_.push_back(site);
  // Another process may share this memory, and have used the place.
  char taken = 1;
  thread.memory().read_some({trampoline}, {&taken, 1});
  return taken == 0 ? std::optional(trampoline) : std::nullopt;
}

bool Vdso::patch_counter(const Tracee& thread, std::uint64_t site) {
  constexpr std::string_view kShift = "\x48\xc1\xe2\x20";  // shl $32, %rdx
  std::string code(kRdtscp.size() + kShift.size(), '\0');
  thread.memory().read_some({site}, code);
  const bool gives_core = code.starts_with(kRdtscp);
  const std::string_view instruction = gives_core ? kRdtscp : kRdtsc;
  code.resize(instruction.size() + kShift.size());
  const auto address = code.ends_with(kShift) ? take_trampoline(thread, site, place_.address) : std::nullopt;
  if (!address || may_be_jumped_to(thread, site + instruction.size())) return false;
  Code trampoline{*address};
  if (gives_core) trampoline.add("\x31\xc9");  // xor %ecx, %ecx
  trampoline.past_red_zone([&](Code& call) { call.lead("\xe8", place_.address + kCounterEntry); })
      .add(std::string{'\x75', static_cast<char>(instruction.size())})  // jne
      .add(code)
      .lead("\xe9", site + code.size());
  return thread.memory().patch({trampoline.address}, trampoline.bytes) &&
         thread.memory().patch({site}, Code{site}.lead("\xe9", trampoline.address).bytes);
}

void Vdso::patch(const Tracee& thread, const Request& call) {
  const std::uint64_t site = call.return_address - kSyscallSize;
  const auto address =
      take_trampoline(thread, site, is_within_jump(site, kTrampolinePage) ? kTrampolinePage : place_.address);
  if (!address) return;
  Code trampoline{*address};
  const std::string load_number = "\xb8" + std::string(bytes_of(call.number));  // mov $NUMBER, %eax
  constexpr std::string_view kLoadZero = "\x31\xc0";                            // xor %eax, %eax
  std::string before(kJumpSize, '\0');
  thread.memory().read_some({site - before.size()}, before);
  const bool is_short = call.number == SYS_read && before.ends_with(kLoadZero);
  std::optional<std::uint64_t> jump = is_short ? find_padding(thread.memory(), site) : std::nullopt;
  if (before == load_number) jump = site - kJumpSize;
  if (!jump) return;

  trampoline.add(load_number)
      .past_red_zone([](Code& code) {
        // mov $ENTRY, %ecx; call *%rcx
        code.add("\xb9").add(bytes_of(static_cast<std::uint32_t>(kTransferEntry))).add("\xff\xd1");
      })
      .lead("\x0f\x84", site)  // je
      .lead("\xe9", call.return_address);
  const bool is_laid = thread.memory().patch({trampoline.address}, trampoline.bytes) &&
                       thread.memory().patch({*jump}, Code{*jump}.lead("\xe9", trampoline.address).bytes);
  if (is_laid && is_short)
    thread.memory().patch({site - kLoadZero.size()}, std::string{'\xeb', static_cast<char>(*jump - site)});
}

}  // namespace vgrid::fast
