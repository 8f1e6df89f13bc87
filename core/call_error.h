// How the handler of a guest's system call fails that call, from however deep inside.
#pragma once

namespace vgrid {

struct CallError {
  /// An errno.
  int number;
};

}  // namespace vgrid
