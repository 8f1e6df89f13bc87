#include "interpose/busywait/stepping.h"

#include <Zydis/Zydis.h>
#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <map>

#include "interpose/trace/registers.h"

namespace vgrid::busywait {
namespace {

using General = std::array<std::uint64_t, 18>;

/// The 16 general registers in the processor's order, the instruction pointer and the arithmetic flags.
General general_registers(const user_regs_struct& r) {
  return {r.rax, r.rcx, r.rdx, r.rbx, r.rsp, r.rbp, r.rsi, r.rdi, r.r8,
          r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip, r.eflags & 0xcd5};
}

std::string vector_registers(const Tracee& thread) {
  std::string state(16384, '\0');
  thread.read_vectors(state);
  return state;
}

// Calls that are not intercepted, change nothing, and whose answers only come with a signal or an exit.
bool is_harmless_call(std::uint64_t number) {
  constexpr std::array<std::uint64_t, 6> kCalls{SYS_getpid,  SYS_getppid, SYS_gettid,
                                                SYS_getpgrp, SYS_getsid,  SYS_getpgid};
  return std::ranges::count(kCalls, number) > 0;
}

struct Access {
  GuestSpan span;
  bool writes;
};

std::uint64_t value_of(ZydisRegister name, const General& registers) {
  if (name == ZYDIS_REGISTER_NONE) return 0;
  return registers.at(ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name) -
                      ZYDIS_REGISTER_RAX);
}

bool can_be_followed(const ZydisDecodedInstruction& instruction, const user_regs_struct& registers) {
  switch (instruction.mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
      return is_harmless_call(registers.rax);
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
    case ZYDIS_MNEMONIC_CPUID:
    case ZYDIS_MNEMONIC_RDRAND:
    case ZYDIS_MNEMONIC_RDSEED:
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_PUSHF:  // would show the program the flag that steps it
    case ZYDIS_MNEMONIC_PUSHFQ:
    case ZYDIS_MNEMONIC_POPFQ:
      return false;
    default:
      return instruction.address_width == 64 && instruction.meta.category != ZYDIS_CATEGORY_INTERRUPT &&
             (instruction.attributes & ZYDIS_ATTRIB_HAS_REP) == 0;
  }
}

/// The memory that the next instruction uses; nothing if its effect cannot be known.
std::optional<std::vector<Access>> accesses_of_next(const GuestMemory& memory,
                                                    const user_regs_struct& registers) {
  std::array<char, ZYDIS_MAX_INSTRUCTION_LENGTH> code{};
  const std::size_t size = memory.read_some({registers.rip}, code);
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code.data(), size, &instruction, operands.data())) ||
      !can_be_followed(instruction, registers)) {
    return std::nullopt;
  }
  std::vector<Access> accesses;
  const ZydisInstructionCategory category = instruction.meta.category;
  if (category == ZYDIS_CATEGORY_WIDENOP || category == ZYDIS_CATEGORY_PREFETCH) return accesses;
  const General general = general_registers(registers);
  for (const ZydisDecodedOperand& operand : std::span(operands).first(instruction.operand_count)) {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) continue;
    const bool bit_string =
        category == ZYDIS_CATEGORY_BITBYTE && operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER;
    if (operand.mem.type != ZYDIS_MEMOP_TYPE_MEM || operand.size == 0 || bit_string) return std::nullopt;
    const bool writes = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    const std::size_t width = operand.size / 8;
    std::uint64_t address = operand.mem.base == ZYDIS_REGISTER_RIP ? registers.rip + instruction.length
                                                                   : value_of(operand.mem.base, general);
    address += value_of(operand.mem.index, general) * operand.mem.scale + operand.mem.disp.value;
    if (operand.mem.segment == ZYDIS_REGISTER_FS) address += registers.fs_base;
    if (operand.mem.segment == ZYDIS_REGISTER_GS) address += registers.gs_base;
    // A push or a call writes below the stack pointer.
    const bool pushes = writes && operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN &&
                        operand.mem.base == ZYDIS_REGISTER_RSP;
    accesses.push_back({{{pushes ? address - width : address}, width}, writes});
  }
  return accesses;
}

// Under QEMU's emulation, a single step over `pause` also runs the next instruction, which would go unseen.
bool skip_pause(const Tracee& thread) {
  constexpr std::string_view kPause = "\xf3\x90";
  Registers registers(thread);
  std::string code(kPause.size(), '\0');
  thread.memory().read_some({registers.raw().rip}, code);
  if (code != kPause || registers.in_call()) return false;
  registers.skip_bytes(kPause.size());
  registers.store();
  return true;
}

/// One attempt to come back to the state in which the thread is now.
class Cycle {
 public:
  explicit Cycle(const Tracee& thread)
      : thread_(thread),
        start_(general_registers(Registers(thread).raw())),
        vectors_(vector_registers(thread)) {}

  bool note_next(const user_regs_struct& registers) {
    const auto accesses = accesses_of_next(thread_.memory(), registers);
    if (!accesses) return false;
    states_.push_back(general_registers(registers));
    for (const Access& access : *accesses) {
      const Place place{access.span.start.address, access.span.size};
      used_.emplace(place, access.span);
      if (access.writes && !overwritten_.contains(place)) overwritten_[place] = bytes_at(access.span);
    }
    return used_.size() < IOV_MAX;
  }

  bool is_closed(const user_regs_struct& registers) const {
    if (general_registers(registers) != start_) return false;
    const auto restored = [&](const auto& entry) { return bytes_at(used_.at(entry.first)) == entry.second; };
    return std::ranges::all_of(overwritten_, restored) && vector_registers(thread_) == vectors_;
  }

  /// Steps from the start to the cycle's least state, which is the same wherever the thread was stopped.
  int steps_to_least_state() const {
    return static_cast<int>(std::ranges::min_element(states_) - states_.begin());
  }

  WatchedMemory used_memory() const {
    std::map<std::uint64_t, std::uint64_t> masks;
    for (const auto& [place, span] : used_) {
      for (std::uint64_t byte = place.first; byte < place.first + place.second; ++byte)
        masks[byte - byte % 8] |= 0xffULL << 8 * (byte % 8);
    }
    std::vector<MemoryWord> words;
    for (const auto& [address, mask] : masks)
      words.push_back({address, mask, header_at<std::uint64_t>(bytes_at({{address}, 8}), 0)});
    return WatchedMemory(std::move(words));
  }

 private:
  using Place = std::pair<std::uint64_t, std::size_t>;

  std::string bytes_at(const GuestSpan& span) const {
    std::string bytes(span.size, '\0');
    thread_.memory().read_some(span.start, bytes);
    return bytes;
  }

  Tracee thread_;
  General start_;
  std::string vectors_;
  std::vector<General> states_;
  std::map<Place, GuestSpan> used_;
  std::map<Place, std::string> overwritten_;
};

}  // namespace

SteppingVerdict prove_by_stepping(const Tracee& thread, int most_steps) {
  SteppingVerdict verdict;
  // Each step ends in a SIGTRAP, and the kernel resets the handler of one that is blocked.
  const SignalSet blocked = thread.blocked_signals();
  thread.block_signals(blocked & ~signal_bit(SIGTRAP));
  const auto step = [&] {
    ++verdict.steps;
    if (skip_pause(thread)) return true;
    const Stop stop = thread.step();
    if (stop.kind != Stop::Kind::signal || stop.value != SIGTRAP) verdict.stop = stop;
    if (!verdict.stop) Registers(thread).hide_stepping();
    return !verdict.stop;
  };

  Cycle cycle(thread);
  for (Registers now(thread); verdict.steps < most_steps && cycle.note_next(now.raw()) && step();) {
    now = Registers(thread);
    if (!cycle.is_closed(now.raw())) continue;
    int left = cycle.steps_to_least_state();
    while (left > 0 && step()) --left;
    if (left == 0) verdict.memory = cycle.used_memory();
    break;
  }
  thread.block_signals(blocked);
  return verdict;
}

}  // namespace vgrid::busywait
