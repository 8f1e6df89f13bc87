// One system call in progress, as its handler sees it. A handler that waits is asked again with the same
// Call, so whatever must last through the wait is kept here.
#pragma once

#include <map>
#include <memory>

#include "interpose/task/guest_file.h"
#include "interpose/task/outcome.h"
#include "interpose/trace/seccomp_listener.h"

namespace vgrid {

class HostContext;
struct Process;
struct Thread;

class Call {
 public:
  Call(HostContext& host, Thread& thread, const Request& request)
      : host_(host), thread_(thread), request_(request) {}

  HostContext& host() const { return host_; }
  Thread& thread() const { return thread_; }
  Process& process() const;
  GuestMemory memory() const;
  Instant now() const;

  const Request& request() const { return request_; }
  int number() const { return request_.number; }
  std::uint64_t word(std::size_t index) const { return request_.arguments.at(index); }
  int integer(std::size_t index) const { return static_cast<int>(word(index)); }
  template <class T>
  GuestPtr<T> pointer(std::size_t index) const {
    return {word(index)};
  }
  /// What the argument points to.
  template <class T>
  T read(std::size_t index) const {
    return memory().read(pointer<T>(index));
  }

  /// Throws CallError{EBADF} if the guest has no such descriptor.
  GuestFile& file(int number);
  GuestFile* find_file(int number);
  /// Those that it has asked for, by their numbers.
  const std::vector<std::shared_ptr<GuestFile>>& files() const { return files_; }
  /// A borrowed descriptor keeps its file open, so the call must let go of them when its thread is released.
  void return_files() { files_.clear(); }
  /// Returns the new descriptor's number, or minus an errno.
  int give(const Fd& fd, bool close_on_exec, std::optional<int> as = std::nullopt) const;

  /// The first deadline of a call stands, however often its handler is asked.
  void end_at(clockid_t clock, Duration reading);
  void end_after(std::optional<Duration> timeout);
  /// For a wait whose idle timeouts were skipped. It now stands for the same call, made `time` later.
  void postpone(Duration time);
  /// The host's clocks have been changed. Returns whether that has moved the deadline.
  bool follow_clocks();
  /// When its deadline was set.
  Instant began() const { return began_; }
  Instant deadline() const { return deadline_.value_or(kNever); }
  bool expired() const { return now() >= deadline(); }
  /// By the host's own clock.
  Duration time_left() const;

  /// Whether a signal would end a wait now.
  bool signalled() const;
  /// Waits, unless a signal ends the wait.
  Outcome block(Wait wait, Restart restart) const;

  /// What a handler keeps through a wait. It is made on first use, and dropped when the call ends.
  template <class State, class... Arguments>
  State& state(Arguments&&... arguments) {
    if (!state_) state_ = std::make_shared<State>(std::forward<Arguments>(arguments)...);
    return *static_cast<State*>(state_.get());
  }
  bool has_state() const { return state_ != nullptr; }
  void drop_state() { state_.reset(); }

  /// The signals blocked while this call waits, if not the thread's own.
  std::optional<SignalSet> mask;
  /// Bytes moved so far by a transfer that goes in pieces.
  std::size_t progress = 0;
  /// Real CPU time that vgrid spent on work that the kernel would have done for the thread.
  Duration work_done_for_it{};
  /// The bytes that it moves, if it is a transfer on an Internet socket.
  std::optional<std::size_t> socket_bytes;
  bool has_slept = false;
  /// What it has to do with remote file systems. It is kept apart from the handler's own state.
  std::shared_ptr<void> remote;
  /// The most that `sendfile` or `splice` may move, as no more of a remote file has been fetched.
  std::size_t most_bytes = SIZE_MAX;

 private:
  std::shared_ptr<GuestFile> borrow(int number) const;

  HostContext& host_;
  Thread& thread_;
  Request request_;
  std::vector<std::shared_ptr<GuestFile>> files_;
  Instant began_{};
  std::optional<Instant> deadline_;
  /// The same, as the reading of one of the host's clocks.
  clockid_t clock_ = CLOCK_MONOTONIC;
  Duration last_reading_ = Duration::max();
  std::shared_ptr<void> state_;
};

/// Asks a handler or a continuation, and turns a CallError into the call's result. As on Linux, a transfer
/// that has already moved some bytes returns their count instead of the error.
template <class Asked>
Outcome ask_handler(const Asked& handler, Call& call) {
  try {
    return handler(call);
  } catch (const CallError& error) {
    return call.progress > 0 ? Outcome::answer(static_cast<long>(call.progress))
                             : Outcome::fail(error.number);
  }
}

}  // namespace vgrid
