// What virtual machines and outside interfaces, which bring real network stacks, ask of an experiment.
#pragma once

#include "grid/experiment.h"

namespace vgrid {

/// Throws InputError. Call once the command line has had its say.
void check_real_stacks(const Experiment& experiment);
void check_real_stacks(const Experiment& experiment, const Event& event);

/// The hosts of `kind: vm` that run something. The others are never booted.
std::vector<HostId> vms_in_use(const Experiment& experiment);

}  // namespace vgrid
