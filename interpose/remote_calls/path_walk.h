// Follows a guest's path name by name, as its kernel is about to, and looks up at their servers those that
// lie in a remote file system.
#pragma once

#include "interpose/remote_calls/remote_call.h"
#include "interpose/task/guest_path.h"

namespace vgrid::nfs {

struct PathArgument {
  /// The path in argument `index`. With `relative`, the argument before it is the folder that it starts from.
  static PathArgument at(const Call& call, std::size_t index, bool relative);

  int folder;
  /// An empty one names the folder itself.
  std::string path;
};

struct Walk {
  /// Stands in for the look-up of the last name, if that is in a remote folder.
  using LastStep = std::function<void(const Remote& folder, const std::string& name)>;

  bool follows = true;
  /// For a call that vgrid answers, as the kernel then never checks that the caller may search the folders.
  bool checks_access = false;
  LastStep last_step;
};

/// Where a path has led.
struct Place {
  /// The remote folder that has or would have its last name. Unset if the name is that of a local file, such
  /// as a socket or a mount point.
  Remote folder;
  std::string name;
  /// The last name has a slash after it.
  bool must_be_folder = false;
  /// Its folder was found, whether remote or not.
  bool is_reached = false;
  std::optional<Found> found;
  /// Set if `found` is remote.
  Remote file;
};

Place walk(RemoteCall& remote, const PathArgument& argument, const Walk& how = {});
/// Asks the server, unless the cache is to be believed.
void look_up(RemoteCall& remote, const Remote& folder, const std::string& name);

}  // namespace vgrid::nfs
