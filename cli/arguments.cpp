// Applies the command line to an experiment.
#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.h"
#include "core/errors.h"
#include "core/text.h"
#include "grid/load.h"
#include "grid/real_stacks.h"

namespace vgrid {

Experiment ExperimentArguments::load() const {
  Experiment experiment = load_experiment(file, assignments);
  if (seed) {
    if (*seed < 0) throw InputError("--seed: must not be negative");
    experiment.seed = *seed;
  }
  if (cpu) {
    const std::string model = lower_case(*cpu);
    if (model != "fixed" && model != "measured")
      throw InputError(fmt::format("--cpu {}: the models are measured and fixed", *cpu));
    experiment.cpu = model == "fixed" ? CpuMode::fixed : CpuMode::measured;
  }
  if (network) {
    const std::string model = lower_case(*network);
    if (model != "packet" && model != "flow")
      throw InputError(fmt::format("--network {}: the models are packet and flow", *network));
    experiment.network = model == "flow" ? NetworkModel::flow : NetworkModel::packet;
  }
  try {
    if (pace) experiment.time.pace = parse_pace(*pace);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--pace: {}", error.what()));
  }
  check_real_stacks(experiment);
  return experiment;
}

void ExperimentArguments::require_jobs(const Experiment& experiment) const {
  if (!std::ranges::all_of(experiment.tasks, &Task::is_service)) return;
  throw InputError(
      fmt::format("{}:1: jobs: there is none to run, and services run only until the last job ends", file));
}

}  // namespace vgrid
