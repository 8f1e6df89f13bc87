// Runs the steps under `setup`, or finds what they made before.
//
// A step is a run of its own: one job on one host, under `cpu: fixed`, with a fixed seed and date and no
// input. So it makes the same files each time, keys included, and a run is the same with or without the
// cache.
#pragma once

#include <functional>

#include "grid/experiment.h"

namespace vgrid {

/// `announce` is told of each step that has to run. A step that fails is an InputError.
StepFolders run_setup_steps(const Experiment& experiment, const std::function<void(const Task&)>& announce);

}  // namespace vgrid
