// One of a guest's descriptors, borrowed for a call, or for as long as the DescriptorCache keeps it.
#pragma once

#include <sys/stat.h>

#include <array>
#include <memory>

#include "core/fd.h"
#include "core/units.h"
#include "interpose/trace/watcher.h"

namespace vgrid {

class StandIn;

class GuestFile {
 public:
  GuestFile(int number, Fd fd);

  /// The number that the guest knows it by.
  int number() const { return number_; }
  int fd() const { return fd_.get(); }
  /// As it was when the file was borrowed.
  const struct stat& status() const { return status_; }
  void renew_status() { fstat(fd(), &status_); }
  /// The flags that it was opened with.
  int flags() const;
  bool blocks() const;

  bool is_socket() const { return S_ISSOCK(status_.st_mode); }
  bool is_pipe() const { return S_ISFIFO(status_.st_mode); }
  bool is_unnamed_pipe() const;
  bool is_device() const { return S_ISCHR(status_.st_mode); }
  /// An epoll, eventfd or the like.
  bool is_anonymous() const { return (status_.st_mode & S_IFMT) == 0; }
  /// A file, folder or disk: always ready.
  bool is_stored() const {
    return S_ISREG(status_.st_mode) || S_ISDIR(status_.st_mode) || S_ISBLK(status_.st_mode);
  }
  /// /dev/null, /dev/zero, /dev/urandom and their like.
  bool is_memory_device() const;
  bool is_terminal() const;

  int socket_option(int name) const;
  /// SO_RCVTIMEO or SO_SNDTIMEO, if this is a socket that has it set.
  std::optional<Duration> timeout(int name) const;
  /// What FIONREAD says.
  std::size_t unread() const;
  /// What /proc shows for it: a path, or such as "pipe:[7]".
  std::string link() const;
  std::string describe() const;

  /// Forgets the flags and timeouts that it remembers, if `Worker::file_settings_changes` has moved on.
  void check_settings(std::uint64_t changes) {
    if (settings_.changes != changes) settings_ = {changes};
  }
  Watcher::Registration& registration() const { return registration_; }

  std::shared_ptr<StandIn> stand_in;

 private:
  int number_;
  Fd fd_;
  struct stat status_ {};
  mutable Watcher::Registration registration_{fd_.get()};
  mutable struct {
    std::uint64_t changes = 0;
    std::optional<int> flags;
    /// For receiving and for sending.
    std::array<std::optional<Duration>, 2> timeouts;
  } settings_;
  mutable std::optional<bool> is_unnamed_pipe_;
};

/// Keeps vgrid's own use of a borrowed descriptor from blocking. The guest shares the flag, but cannot run.
class WithoutBlocking {
 public:
  explicit WithoutBlocking(const GuestFile& file);
  WithoutBlocking(const WithoutBlocking&) = delete;
  ~WithoutBlocking();

 private:
  int fd_;
  int flags_;
};

}  // namespace vgrid
