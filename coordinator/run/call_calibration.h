// Measures the table of core/call_costs.h on this machine's own kernel.
#pragma once

#include "core/call_costs.h"

namespace vgrid {

/// Adds the costs that `costs` lacks. Takes some tens of milliseconds if there are any.
void measure_call_costs(CallCosts::ByName& costs);

}  // namespace vgrid
