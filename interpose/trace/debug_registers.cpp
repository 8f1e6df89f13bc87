#include "interpose/trace/debug_registers.h"

#include <sys/ptrace.h>
#include <sys/user.h>

namespace vgrid {

DebugRegisters DebugRegisters::of(std::span<const std::uint64_t> instructions,
                                  std::span<const std::uint64_t> writes) {
  constexpr std::uint64_t kWriteOfWord = 0b1001;
  DebugRegisters registers;
  for (std::size_t i = 0; i < std::min(instructions.size() + writes.size(), registers.addresses_.size());
       ++i) {
    const bool is_write = i >= instructions.size();
    registers.addresses_[i] = is_write ? writes[i - instructions.size()] : instructions[i];
    registers.control_ |= 1ULL << 2 * i | (is_write ? kWriteOfWord << (16 + 4 * i) : 0);
  }
  return registers;
}

// The kernel checks a new address against the kind of breakpoint that the register last held, so the kind is
// first set back to an instruction's.
bool DebugRegisters::change(const Tracee& thread, const DebugRegisters& wanted) {
  bool has_worked = true;
  constexpr std::size_t kControl = 7;
  const auto set = [&](std::size_t number, std::uint64_t value) {
    has_worked &= ptrace(PTRACE_POKEUSER, thread.tid(), offsetof(user, u_debugreg) + 8 * number, value) == 0;
  };
  for (std::size_t i = 0; i < addresses_.size(); ++i) {
    if (wanted.addresses_[i] == 0 || wanted.addresses_[i] == addresses_[i]) continue;
    if (wanted.addresses_[i] % 8 != 0) set(kControl, control_ = 1ULL << 2 * i);
    set(i, wanted.addresses_[i]);
  }
  if (wanted.control_ != control_) set(kControl, wanted.control_);
  *this = wanted;
  return has_worked;
}

}  // namespace vgrid
