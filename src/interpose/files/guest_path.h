// A path in a guest's call, looked up as the guest would see it.
#pragma once

#include <fcntl.h>

#include "interpose/call.h"

namespace vgrid {

/// An O_PATH descriptor and what `fstat` said of it.
struct Found {
  Fd fd;
  struct stat status {};
};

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

// In an ordinary user's run the kernel lets every guest do what root can, so these check in its place. Each
// throws the CallError that Linux would give.

/// `wanted` is of R_OK, W_OK and X_OK.
void check_access(const Call& call, const GuestPath& path, int wanted, bool follow_last_link = true);
/// For making or removing an entry of a folder.
void check_entry_change(const Call& call, const GuestPath& path);
void check_owner(const Call& call, const struct stat& file);

/// Whether those checks can refuse this thread anything.
bool is_restricted(const Call& call);

}  // namespace vgrid
