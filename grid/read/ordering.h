// Resolves `after`, and refuses cycles and starts that lie past the time limit.
#pragma once

#include "grid/components/fragments.h"
#include "grid/experiment.h"

namespace vgrid {

/// Where a task is written.
struct TaskSource {
  std::size_t fragment;
  yaml::Value entry;
  yaml::Fields fields;
};

/// Fills in each task's `after`. A name is looked up in the task's own fragment, and then in those around it.
/// The name of a component stands for all its tasks.
void order_tasks(std::vector<Task>& tasks, const std::vector<TaskSource>& sources,
                 const std::vector<Fragment>& fragments, const TimeSpec& time);

}  // namespace vgrid
