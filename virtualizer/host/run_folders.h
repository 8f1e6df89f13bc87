// The folders of the machine that are behind /grid.
#pragma once

#include "grid/experiment.h"

namespace vgrid {

struct RunFolders {
  /// Keeps /grid/work and /grid/shared. With none, they last only as long as the run.
  std::optional<std::filesystem::path> results;
  StepFolders steps;
  /// False on a machine that does not see the run's own results folder.
  bool sees_results = true;
  /// Why /grid/shared must not be used, if any machine with guests does not see that folder.
  std::optional<std::string> shared_refusal;
  bool is_shared_by_workers = false;
};

}  // namespace vgrid
