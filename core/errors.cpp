#include "core/errors.h"

#include <sys/resource.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace vgrid {

ExitStatus give_up(const std::exception& error) {
  std::fprintf(stderr, "vgrid: %s\n", error.what());
  return dynamic_cast<const InputError*>(&error) ? kBadInput : kMachineFailed;
}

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
