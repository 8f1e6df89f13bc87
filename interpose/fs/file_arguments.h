// The arguments of calls on files, whichever of a family's calls they came by.
#pragma once

#include "interpose/fs/lock_waits.h"
#include "interpose/task/call.h"

namespace vgrid {

bool is_one_of(const Call& call, std::initializer_list<int> numbers);

/// How a call of the chmod, chown, truncate or utime families names its file.
struct FileArgument {
  /// Where its other arguments start. The one before is the file.
  std::size_t rest = 1;
  bool is_descriptor = false;
  /// The first argument is the folder that the path starts from.
  bool is_relative = false;
  bool follows = true;
};
FileArgument file_argument_of(const Call& call);

/// The access and modification times that a call asks for, as utimensat writes them.
std::array<timespec, 2> times_asked(const Call& call, std::size_t index);
/// What a call of `fcntl` asks for.
FileLock requested_lock(Call& call);

}  // namespace vgrid
