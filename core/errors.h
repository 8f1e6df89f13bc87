// The ways in which vgrid gives up. Each has its own exit status.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace vgrid {

enum ExitStatus {
  kSucceeded = 0,
  kExperimentFailed = 1,
  kBadInput = 2,
  kMachineFailed = 3,
  kInterrupted = 130
};

/// The experiment file or the command line is wrong.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The machine, or vgrid itself, failed.
struct MachineError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Prints the error as a program's last words.
ExitStatus give_up(const std::exception& error);

/// Throws a MachineError that gives `errno` as the reason why vgrid cannot `action`.
[[noreturn]] void throw_errno(std::string_view action);

/// Returns the result of a system call, unless it is negative.
template <class Result>
Result checked(Result result, std::string_view action) {
  if (result < 0) throw_errno(action);
  return result;
}

}  // namespace vgrid
