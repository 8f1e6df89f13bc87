// One of a guest's descriptors, borrowed for the length of a call. vgrid keeps no table of them.
#pragma once

#include <sys/stat.h>

#include <memory>

#include "core/fd.h"
#include "core/units.h"

namespace vgrid {

class StandIn;

class GuestFile {
 public:
  GuestFile(int number, Fd fd);

  /// The number that the guest knows it by.
  int number() const { return number_; }
  int fd() const { return fd_.get(); }
  const struct stat& status() const { return status_; }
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

  std::shared_ptr<StandIn> stand_in;

 private:
  int number_;
  Fd fd_;
  struct stat status_ {};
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
