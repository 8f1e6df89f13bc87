// A host's seccomp listener: where its threads wait at the door of a system call.
//
// The filter is installed with WAIT_KILLABLE_RECV. So once a call has been received, only SIGKILL moves
// its thread, and every other signal waits until vgrid answers the call.
#pragma once

#include <optional>
#include <span>

#include "core/fd.h"
#include "interpose/gate/registers.h"

namespace vgrid {

/// A system call that the filter sends to the door.
struct Trap {
  struct Condition {
    unsigned argument;
    int value;
    /// The bits of the argument that count.
    std::uint32_t mask = UINT32_MAX;
  };

  int number;
  /// Where set, only calls with this value of an argument.
  std::optional<Condition> only_if;
};

class Filter {
 public:
  explicit Filter(std::span<const Trap> traps);
  /// Applies to the calling thread and all that it starts. Returns the listener.
  int install() const;

 private:
  std::string program_;
};

class Door {
 public:
  enum class Ticket : std::uint64_t {};
  struct Arrival {
    Ticket ticket;
    pid_t tid;
    Request request;
  };

  explicit Door(Fd listener) : listener_(std::move(listener)) {}
  int fd() const { return listener_.get(); }

  /// Call once `fd()` is readable. Nothing if the caller was interrupted meanwhile.
  std::optional<Arrival> receive() const;
  /// `result` is a value, or minus an errno.
  void answer(Ticket ticket, long result) const;
  /// Lets the kernel run the call.
  void pass(Ticket ticket) const;
  /// Gives the caller a copy of `fd`, under the number `as` if that is set. Returns the number, or minus an
  /// errno.
  int give(Ticket ticket, int fd, bool close_on_exec, std::optional<int> as = std::nullopt) const;

 private:
  void send(Ticket ticket, long result, unsigned flags) const;

  Fd listener_;
};

/// A copy of one of another process's descriptors, or none with errno set.
Fd borrow_fd(int pidfd, int number);
Fd open_pidfd(pid_t pid);

}  // namespace vgrid
