// Changes to a stopped guest that only the guest itself, or its stack, can take.
#pragma once

#include "core/random.h"
#include "interpose/trace/seccomp_listener.h"
#include "interpose/trace/tracee_waiter.h"

namespace vgrid {

/// Makes a thread that is in a signal stop run one system call, and leaves it in a signal stop as it was.
/// Returns the call's result, which is an interruption if it would not return, or nothing if the thread was
/// killed meanwhile.
std::optional<long> inject_call(const Tracee& thread, const SeccompListener& listener,
                                TraceeWaiter& tracee_waiter, int number,
                                const std::array<std::uint64_t, 6>& arguments);

/// What exec has left on a program's stack.
struct NewProgram {
  /// As exec was given it.
  GuestPtr<char> path;
  /// Each ends with a NUL.
  GuestSpan arguments;

  /// The path is at the top of the stack, which otherwise ends where user space does.
  bool has_random_addresses() const { return path.address < 0x7fff'ffff'd000; }
};

/// After exec: replaces the kernel's 16 random bytes, and hides the vDSO, whose clocks are real, unless
/// `replace_vdso` says that it has put another there.
NewProgram prepare_new_program(const Tracee& thread, RandomStream& random,
                               const std::function<bool(GuestPtr<char>)>& replace_vdso);

}  // namespace vgrid
