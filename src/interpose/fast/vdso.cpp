#include "interpose/fast/vdso.h"

#include <Zydis/Zydis.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "core/embedded.h"
#include "core/fd.h"
#include "interpose/guest/layout.h"

VGRID_EMBEDDED(vgrid_vdso)

namespace vgrid::fast {
namespace {

constexpr std::size_t kDetourSize = 40;
constexpr std::size_t kJumpSize = 5;
constexpr std::size_t kSyscallSize = 2;

/// Writes even where the process may not.
bool poke(pid_t process, std::uint64_t address, std::string_view bytes) {
  const Fd memory(open(fmt::format("/proc/{}/mem", process).c_str(), O_WRONLY | O_CLOEXEC));
  return pwrite(memory.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)) == std::ssize(bytes);
}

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
};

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

}  // namespace

bool Vdso::install(pid_t process, GuestPtr<char> place) {
  std::string image(vgrid_vdso().substr(0, kFirstDetour));
  image.resize(kPageSize);
  if (poke(process, place.address, image)) place_ = place;
  return is_installed();
}

void Vdso::warm(pid_t process) const { poke(process, place_.address + kWarmFlag, "\1"); }

void Vdso::patch(const Tracee& thread, const Request& call) {
  using namespace std::string_view_literals;
  const std::uint64_t offset = kFirstDetour + sites_.size() * kDetourSize;
  if (offset + kDetourSize > kPageSize || std::ranges::count(sites_, call.return_address) > 0) return;
  sites_.push_back(call.return_address);
  Code detour{place_.address + offset};
  const std::uint64_t site = call.return_address - kSyscallSize;
  if (std::max(site, detour.address) - std::min(site, detour.address) > INT32_MAX - kPageSize) return;

  // Another process may share this memory, and have used the place.
  char taken = 1;
  thread.memory().read_some({detour.address}, {&taken, 1});
  if (taken != 0) return;

  const std::string load_number = "\xb8" + std::string(bytes_of(call.number));  // mov $NUMBER, %eax
  constexpr std::string_view kLoadZero = "\x31\xc0";                            // xor %eax, %eax
  std::string before(kJumpSize, '\0');
  thread.memory().read_some({site - before.size()}, before);
  const bool is_short = call.number == SYS_read && before.ends_with(kLoadZero);
  std::optional<std::uint64_t> jump = is_short ? find_padding(thread.memory(), site) : std::nullopt;
  if (before == load_number) jump = site - kJumpSize;
  if (!jump) return;

  detour.add(load_number)
      .add("\x48\x8d\x64\x24\x80")  // lea -128(%rsp), %rsp
      .lead("\xe8", place_.address + kTransferEntry)
      .add("\x48\x8d\xa4\x24\x80\0\0\0"sv)  // lea 128(%rsp), %rsp
      .lead("\x0f\x84", site)               // je
      .lead("\xe9", call.return_address);
  const bool is_laid = poke(thread.tid(), detour.address, detour.bytes) &&
                       poke(thread.tid(), *jump, Code{*jump}.lead("\xe9", detour.address).bytes);
  if (is_laid && is_short)
    poke(thread.tid(), site - kLoadZero.size(), std::string{'\xeb', static_cast<char>(*jump - site)});
}

}  // namespace vgrid::fast
