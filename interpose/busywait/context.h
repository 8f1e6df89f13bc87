// A stopped thread's registers, numbered so that the emulator can treat them all alike.
#pragma once

#include <sys/user.h>

#include <optional>
#include <string>

#include "interpose/trace/tracee.h"

namespace vgrid::busywait {

/// General registers have the processor's numbers. Each flag counts as a register, and so does each 64-bit
/// lane of a vector.
enum Register : std::uint16_t {
  rax,
  rcx,
  rdx,
  rbx,
  rsp,
  rbp,
  rsi,
  rdi,
  r8,
  r9,
  r10,
  r11,
  carry_flag = 16,
  parity_flag,
  zero_flag,
  sign_flag,
  overflow_flag,
  first_lane,
};
constexpr std::size_t kLanes = 8;
constexpr std::size_t kRegisters = first_lane + 32 * kLanes;
constexpr std::size_t lane_of(std::size_t vector, std::size_t lane) {
  return first_lane + vector * kLanes + lane;
}

class Context {
 public:
  explicit Context(const Tracee& thread);
  /// Of no thread. Its vectors start as zero.
  explicit Context(const user_regs_struct& values) : values_(values) {}

  std::uint64_t position() const { return values_.rip; }
  std::uint64_t thread_base() const { return values_.fs_base; }
  /// Whether string instructions run upwards, and the processor is not stepping.
  bool is_ordinary() const { return (values_.eflags & 0x500) == 0; }
  /// Whether arithmetic on doubles rounds as it does in the worker, and raises no signal.
  bool has_usual_rounding();
  /// Whether the flag that tells of a rounded result is set already.
  bool has_rounded();

  std::uint64_t get(std::size_t number);
  void set(std::size_t number, std::uint64_t bits);
  void move_to(std::uint64_t position);
  /// Gives the thread what has been changed.
  void store();

 private:
  /// Null for a lane that this processor does not have.
  char* place_of_lane(std::size_t number, bool for_writing);
  void load_vectors();
  std::uint32_t control_of_vectors();

  std::optional<Tracee> thread_;
  user_regs_struct values_;
  /// In the layout of XSAVE. Read only when they are needed.
  std::string vectors_;
  bool values_changed_ = false;
  bool vectors_changed_ = false;
};

}  // namespace vgrid::busywait
