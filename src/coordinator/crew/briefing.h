// Gets the workers ready for a run: checks their machines, calibrates them, and copies to them what they
// cannot see of the input and the set-up steps.
#pragma once

#include "coordinator/crew/crew.h"

namespace vgrid::crew {

/// Returns each worker's orders, which have not been sent. Throws if the run cannot be done.
std::vector<Orders> brief(Crew& crew, const Experiment& experiment, const Partition& partition,
                          Recorder& recorder, const RunOptions& options);

}  // namespace vgrid::crew
