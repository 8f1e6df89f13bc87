#include "core/errors.h"

#include <cerrno>
#include <cstring>

namespace vgrid {

void throw_errno(std::string_view action) {
  const int error = errno;
  std::string message = "cannot " + std::string(action) + ": " + std::strerror(error);
  if (error == EMFILE) message += " (raise the hard limit, `ulimit -Hn`)";
  throw MachineError(message);
}

}  // namespace vgrid
