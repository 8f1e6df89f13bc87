// A path in a guest's call, looked up as the guest would see it.
#pragma once

#include <fcntl.h>

#include "interpose/task/call.h"

namespace vgrid {

/// An O_PATH descriptor and what `fstat` said of it.
struct Found {
  Fd fd;
  struct stat status {};
};

/// Looks a path up as the worker sees it. `flags` and `resolve` are those of openat2.
std::optional<Found> open_path(int directory, const std::string& path, int flags, std::uint64_t resolve);

class GuestPath {
 public:
  /// `directory` is a descriptor of the guest's, or AT_FDCWD. An empty path names that descriptor itself.
  GuestPath(Call& call, int directory, std::string path);
  /// The path in argument `index`. With `relative`, the argument before it is the directory.
  static GuestPath in_argument(Call& call, std::size_t index, bool relative);

  /// Nothing if there is no such file, or it lies behind one of /proc's links.
  std::optional<Found> find(bool follow_last_link) const { return find(path_, follow_last_link); }
  std::optional<Found> find_parent() const;

 private:
  std::optional<Found> find(const std::string& path, bool follow_last_link) const;

  Call& call_;
  int directory_;
  std::string path_;
};

}  // namespace vgrid
