// What a handler says should happen to a call. The Scheduler makes it happen.
#pragma once

#include <functional>
#include <vector>

#include "core/fd.h"
#include "core/units.h"
#include "interpose/trace/registers.h"

namespace vgrid {

class Call;
class GuestFile;

/// When a waiting call's handler is asked again. Its deadline, a signal and `Scheduler::wake` always count.
struct Wait {
  struct Interest {
    const GuestFile* file;
    short events;
  };
  enum class Also {
    nothing,
    /// A child has exited, stopped or continued.
    child,
    /// A file lock may have been released on this host.
    unlock,
    /// The same on any host, for a file that they have in common.
    unlock_anywhere,
    /// The disk has done what the call asked of it.
    disk,
    /// The server of a remote file system has answered.
    file_server,
    /// A terminal of the host has been written to or set.
    terminal,
    /// Anything has happened on the host: for waits that no descriptor shows the end of.
    activity,
  };

  std::vector<Interest> files;
  Also also = Also::nothing;
  Instant again_at = kNever;
};

struct Outcome {
  /// Is run when a non-blocking try returns, with the kernel's result. It may answer, or wait and have the
  /// call made anew, or wait at the call's exit.
  using Continuation = std::function<Outcome(Call& call, long result)>;
  enum class Kind { answer, interrupt, pass, nonblocking_try, wait, wait_at_exit, exit_thread };

  Kind kind;
  long value = 0;
  Wait waiting;
  Continuation continuation;
  /// For a non-blocking try that is only made to see the result. Some file systems give up work on a pending
  /// signal, as an overlay does when it copies a file. The call is then made again, with none.
  bool cannot_block = false;

  /// A value, or minus an errno.
  static Outcome answer(long result) { return {Kind::answer, result}; }
  static Outcome fail(int error) { return answer(-error); }
  /// A signal ends the wait.
  static Outcome interrupt(Restart restart) { return {Kind::interrupt, -static_cast<long>(restart)}; }
  /// At a call's exit: it is made again, and its handler is then asked at once.
  static Outcome restart() { return interrupt(Restart::always); }
  bool is_restart() const { return kind == Kind::interrupt && value == restart().value; }
  /// The kernel runs the call, which must not be able to block.
  static Outcome pass() { return {Kind::pass}; }
  /// The kernel runs the call as if a signal were pending, so that it returns where it would have slept.
  static Outcome nonblocking_try(Continuation continuation) {
    return {Kind::nonblocking_try, 0, {}, std::move(continuation)};
  }
  static Outcome wait(Wait wait) { return {Kind::wait, 0, std::move(wait)}; }
  /// From a continuation: the call is done, but the thread stays until the continuation, asked again,
  /// answers.
  static Outcome wait_at_exit(Wait wait) { return {Kind::wait_at_exit, 0, std::move(wait)}; }
  /// As `pass`, for a call that ends this thread alone.
  static Outcome exit_thread() { return {Kind::exit_thread}; }
};

/// Is told of each call that has come to its end, for `--trace-calls`.
using CallLog = std::function<void(const Call&, const Outcome&)>;

}  // namespace vgrid
