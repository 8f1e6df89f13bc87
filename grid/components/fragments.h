// Unfolds `use`: an experiment becomes a list of fragments, itself and each use of a component in it.
#pragma once

#include "grid/yaml/value.h"

namespace vgrid {

struct Fragment {
  /// The top level of its file, with the variables filled in.
  yaml::Fields top;
  /// "batch.munge" for `munge` within `batch`; empty for the experiment.
  std::string name;
  /// The fragment that uses it, and the entry under `use` there.
  std::size_t parent = 0;
  std::optional<yaml::Value> use;
  /// What its user has it wait for.
  std::vector<yaml::Value> after;

  /// The name under which the experiment knows one of its jobs, services, steps or links.
  std::string full_name(const std::string& own) const { return name.empty() ? own : name + "." + own; }
};

/// The experiment comes first, and each fragment before those that it uses. `assignments` change the
/// experiment's variables, each as `NAME=VALUE`.
std::vector<Fragment> unfold(const yaml::Value& document, const std::vector<std::string>& assignments);

/// Refuses a key that could not name a folder under logs/.
void check_task_name(const yaml::Value& entry, const std::string& full_name);

}  // namespace vgrid
