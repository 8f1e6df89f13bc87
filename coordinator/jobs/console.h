// Joins one guest to vgrid's own stdin, stdout and stderr, for `vgrid exec` and `vgrid shell`.
//
// On a terminal the guest gets a pseudo-terminal of its host, so that job control works. Otherwise it gets
// pipes.
#pragma once

#include <termios.h>

#include "coordinator/jobs/output_pipe.h"
#include "virtualizer/host/running_host.h"

namespace vgrid {

class Console {
 public:
  explicit Console(Worker& worker);
  Console(const Console&) = delete;
  ~Console();

  bool is_terminal() const { return is_terminal_; }
  /// Returns the guest's stdin, stdout and stderr.
  std::array<Fd, 3> connect(RunningHost& host);
  void drain();

  /// Whether more input can come, and whether a guest is waiting for it.
  bool is_open() const { return static_cast<bool>(input_); }
  bool is_awaited() const;
  /// The descriptor to poll for `feed`, or -1 while the guest has not taken the last input.
  int source() const { return is_open() && unsent_.empty() ? 0 : -1; }
  /// Passes on what has been typed. Call when `source()` is readable.
  void feed();
  /// Passes on a change of the terminal's size.
  void follow_size();

 private:
  std::array<Fd, 3> connect_terminal();
  Fd relay_to(int fd);
  void push();
  void tell_of_terminal() const;

  Worker& worker_;
  bool is_terminal_;
  RunningHost* host_ = nullptr;
  std::optional<termios> saved_mode_;
  Fd input_;
  InodeKey guest_input_{};
  Watcher::Watch input_watch_;
  std::string unsent_;
  std::vector<std::unique_ptr<OutputPipe>> outputs_;
};

}  // namespace vgrid
