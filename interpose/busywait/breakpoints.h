// The breakpoints in one address space.
//
// Code that comes from a file gets an `int3`. Code that the program makes as it runs may be moved or freed at
// any time, so it is never patched. It gets one of the few debug registers instead.
#pragma once

#include <bitset>
#include <map>

#include "interpose/trace/guest_memory.h"
#include "interpose/trace/mappings.h"

namespace vgrid::busywait {

class Breakpoints {
 public:
  /// The fourth debug register is left for watching a write.
  static constexpr std::size_t kMostInRegisters = 3;

  /// `address` must be the start of an instruction. Returns whether it has a breakpoint now.
  bool add(const GuestMemory& memory, const Mappings& mappings, std::uint64_t address);
  /// For one at which a thread has just stopped.
  void remove(const GuestMemory& memory, std::uint64_t address);

  bool has(std::uint64_t address) const { return maybe_[address % maybe_.size()] && has_exactly(address); }
  bool is_patched(std::uint64_t address) const { return patches_.contains(address); }
  const std::vector<std::uint64_t>& in_registers() const { return in_registers_; }
  /// Puts the program's own bytes back into a copy of its memory, which starts and ends at a multiple of 8.
  void hide(std::uint64_t address, std::span<std::uint8_t> bytes) const;

 private:
  bool has_exactly(std::uint64_t address) const;

  /// For each `int3`, the aligned word around it as the program has it. The library may have been unloaded
  /// since, and then the word is another.
  std::map<std::uint64_t, std::uint64_t> patches_;
  std::vector<std::uint64_t> in_registers_;
  /// A bit for each breakpoint's address, modulo the size. It spares most instructions the exact look-up.
  std::bitset<8192> maybe_;
};

}  // namespace vgrid::busywait
