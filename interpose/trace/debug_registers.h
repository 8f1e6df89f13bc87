// A thread's four debug registers, which stop it at an instruction or just after a write.
#pragma once

#include <array>
#include <span>

#include "interpose/trace/tracee.h"

namespace vgrid {

class DebugRegisters {
 public:
  /// As many as fit are taken, the instructions first. Writes are to aligned 64-bit words.
  static DebugRegisters of(std::span<const std::uint64_t> instructions,
                           std::span<const std::uint64_t> writes);

  bool watch_writes() const { return control_ >> 16 != 0; }
  bool operator==(const DebugRegisters&) const = default;
  /// For a stopped thread that has these. Returns false if the machine has none to give.
  bool change(const Tracee& thread, const DebugRegisters& wanted);

 private:
  std::array<std::uint64_t, 4> addresses_{};
  std::uint64_t control_ = 0;
};

}  // namespace vgrid
