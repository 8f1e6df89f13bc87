#include "core/errors.h"

#include <sys/resource.h>

#include <cerrno>
#include <cstring>

namespace vgrid {

void throw_errno(std::string_view action) {
  const int error = errno;
  std::string message = "cannot " + std::string(action) + ": " + std::strerror(error);
  if (rlimit limit{}; error == EMFILE && getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    message += " (this run needs more than the hard limit of " + std::to_string(limit.rlim_max) +
               "; raise RLIMIT_NOFILE, `ulimit -Hn`)";
  }
  throw MachineError(message);
}

}  // namespace vgrid
