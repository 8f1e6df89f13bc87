// A stopped thread's registers, and the instructions that vgrid runs for it. With busywait/ and the
// debug registers, this is all that knows the processor is x86-64.
#pragma once

#include <sys/user.h>

#include <array>

#include "interpose/trace/tracee.h"

namespace vgrid {

/// A system call, as its seccomp notification gives it.
struct Request {
  int number = -1;
  std::array<std::uint64_t, 6> arguments{};
  /// Of the instruction after the call.
  std::uint64_t return_address = 0;
  bool operator==(const Request&) const = default;
};

/// What an interrupted call returns inside the kernel. Signal delivery turns it into EINTR or a restart.
enum class Restart {
  never = 4,
  if_handler_asks = 512,  ///< SA_RESTART
  always = 513,
  unless_handled = 514,

};

constexpr bool was_interrupted(long result) { return result == -4 || (result <= -512 && result >= -516); }

/// Instructions that guests are made to trap on.
enum class Instruction { rdtsc, rdtscp, cpuid };

class Registers {
 public:
  explicit Registers(const Tracee& thread);
  void store() const;

  const user_regs_struct& raw() const { return values_; }
  GuestPtr<std::uint64_t> stack() const { return {values_.rsp}; }

  /// Whether the thread stopped on its way out of a system call.
  bool in_call() const { return static_cast<long>(values_.orig_rax) >= 0; }
  int call_number() const { return static_cast<int>(values_.orig_rax); }
  long result() const { return static_cast<long>(values_.rax); }
  void set_result(long result) { values_.rax = result; }
  void set_first_argument(std::uint64_t value) { values_.rdi = value; }
  /// Makes the thread call again when it resumes.
  void repeat_call() { set_result(-static_cast<long>(Restart::always)); }
  /// Does `repeat_call` and stores the registers, if the stop has cut a call short. The guest must never see
  /// EINTR from a stop of vgrid's.
  bool repeat_interrupted_call();
  /// Makes the thread run a system call next, by the instruction at `site`.
  void prepare_call(GuestPtr<char> site, int number, const std::array<std::uint64_t, 6>& arguments);

  /// At the start of a system call, goes back to the instruction that makes it.
  void undo_call();
  /// After an `int3`, goes back to the instruction that it stands for.
  void undo_breakpoint() { --values_.rip; }
  void jump_to(std::uint64_t address) { values_.rip = address; }
  void skip_bytes(std::size_t count) { values_.rip += count; }

  /// After a step: a system call leaves the flags in a register, with the trap flag that made the thread
  /// step. This hides that flag.
  void hide_stepping();

  std::optional<Instruction> trapped_instruction() const;
  void complete_rdtsc(Instruction instruction, std::uint64_t ticks);
  /// Runs cpuid, less what would differ from run to run.
  void complete_cpuid();

 private:
  Tracee thread_;
  user_regs_struct values_{};
};

constexpr std::string_view kRdtsc = "\x0f\x31";
constexpr std::string_view kRdtscp = "\x0f\x01\xf9";
/// The code of a system call followed by a breakpoint.
constexpr std::string_view kCallAndTrap = "\x0f\x05\xcc";
constexpr std::string_view kCallAndReturn = "\x0f\x05\xc3";
/// Bytes below the stack pointer that a function may be using.
constexpr std::uint64_t kRedZone = 128;

/// Whether Linux answers this call without entering the kernel.
bool is_natively_in_vdso(int call);

/// Whether it is one of the calls that can send on a socket.
bool is_send(int call);

/// Stops the calling process for its tracer, without a system call.
void stop_for_tracer();
/// Executes rdtsc.
void read_cycle_counter();

}  // namespace vgrid
