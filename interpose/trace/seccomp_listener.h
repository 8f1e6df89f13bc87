// A host's seccomp listener: the kernel holds a thread at the start of each intercepted call, until vgrid
// replies here.
//
// The filter is installed with WAIT_KILLABLE_RECV. So once a call has been received, only SIGKILL moves its
// thread, and every other signal waits until vgrid answers the call.
#pragma once

#include <optional>
#include <span>

#include "core/descriptor_store.h"
#include "interpose/trace/registers.h"

namespace vgrid {

/// A system call that the filter sends to the listener.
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

class SeccompListener {
 public:
  enum class NotificationId : std::uint64_t {};
  struct Notification {
    NotificationId id;
    pid_t tid;
    Request request;
  };

  explicit SeccompListener(DescriptorStore::Handle listener) : listener_(std::move(listener)) {}
  SeccompListener(const SeccompListener&) = delete;
  virtual ~SeccompListener() = default;

  int fd() const { return listener_.get(); }

  /// Call once `fd()` is readable. Nothing if the caller was interrupted meanwhile.
  virtual std::optional<Notification> receive() const;
  /// `result` is a value, or minus an errno.
  virtual void answer(NotificationId id, long result) const;
  /// Lets the kernel run the call.
  virtual void pass(NotificationId id) const;
  /// Gives the caller a copy of `fd`, under the number `as` if that is set. Returns the number, or minus an
  /// errno.
  virtual int give(NotificationId id, int fd, bool close_on_exec, std::optional<int> as = std::nullopt) const;

 private:
  void send(NotificationId id, long result, unsigned flags) const;

  DescriptorStore::Handle listener_;
};

/// A copy of one of another process's descriptors, or none with errno set.
Fd borrow_fd(int pidfd, int number);
Fd open_pidfd(pid_t pid);

}  // namespace vgrid
