// Another program, which does not outlive its Subprocess or vgrid.
#pragma once

#include <sys/types.h>

#include <filesystem>

#include "core/fd.h"
#include "core/units.h"

namespace vgrid {

class Subprocess {
 public:
  struct Options {
    /// Unset: /dev/null.
    int input = -1;
    /// Unset: kept with its errors.
    int output = -1;
  };

  /// It has a session of its own, so that Ctrl-C reaches only vgrid.
  Subprocess(const std::vector<std::string>& words, const Options& options);
  Subprocess(const Subprocess&) = delete;
  ~Subprocess() { end(); }

  /// Whether it has ended, by the end of this time.
  bool ends_within(Duration time) const;
  /// Returns its wait status.
  int wait();
  void ask_to_end() const;
  /// Asks it to end, and soon kills it.
  void end();
  /// What it has printed.
  std::string words() const;

 private:
  Fd words_;
  pid_t pid_;
  Fd handle_;
  std::optional<int> status_;
};

/// As a shell gives it: 128 and the number for a signal.
int shell_status(int wait_status);

/// A program that is installed beside the running one.
std::filesystem::path sibling_program(const char* name);

}  // namespace vgrid
