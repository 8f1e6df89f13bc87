// Holds room on the results' disk during a run, so that its summary can be written even if the disk fills.
#pragma once

#include <filesystem>

#include "core/fd.h"
#include "grid/experiment.h"

namespace vgrid {

class SpareRoom {
 public:
  /// The file that takes the room has no name, so it is gone however vgrid ends.
  SpareRoom(const std::filesystem::path& folder, const Experiment& experiment);

 private:
  Fd file_;
};

}  // namespace vgrid
