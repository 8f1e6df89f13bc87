// Finds an image's layers and environment in an OCI layout, or in what `docker save` writes.
#pragma once

#include <map>

#include "core/fd.h"

namespace vgrid::image {

struct Manifest {
  /// Nothing if the folder has neither form. Throws InputError for one that is damaged, or ambiguous without
  /// a `tag`.
  static std::optional<Manifest> read(const Fd& folder, const std::string& tag);

  /// Paths in the folder, the lowest layer first.
  std::vector<std::string> layers;
  std::map<std::string, std::string> environment;
};

/// Throws InputError if the folder lacks it.
Fd open_part(const Fd& folder, const std::string& path);

}  // namespace vgrid::image
