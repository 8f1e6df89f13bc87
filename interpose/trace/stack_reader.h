// Unwinds the stacks of one process's threads, and names their frames, with elfutils.
#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

struct Dwfl;

namespace vgrid {

class StackReader {
 public:
  struct Frame {
    /// "main (solver.c:12)", or "poll (libc.so.6)".
    std::string text;
    bool is_in_program;
  };

  /// `tid` is of any living thread of the process.
  explicit StackReader(pid_t tid);
  StackReader(const StackReader&) = delete;
  ~StackReader();

  /// The innermost first, as far as they can be found.
  std::vector<Frame> read(const user_regs_struct& registers);

 private:
  struct Callbacks;
  const Frame& frame_at(std::uint64_t address);

  pid_t tid_;
  std::string program_;
  Dwfl* session_ = nullptr;
  const user_regs_struct* registers_ = nullptr;
  std::vector<Frame> found_;
  std::map<std::uint64_t, Frame> frames_;
};

}  // namespace vgrid
