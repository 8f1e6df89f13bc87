// What tells one file of the machine from all others.
#pragma once

#include <sys/stat.h>
#include <compare>

namespace vgrid {

struct InodeKey {
  dev_t device;
  ino_t number;
  auto operator<=>(const InodeKey&) const = default;

  static InodeKey of(const struct stat& status) { return {status.st_dev, status.st_ino}; }
};

}  // namespace vgrid
