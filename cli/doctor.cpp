// `vgrid doctor`.
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/diagnosis.h"

namespace vgrid {

int doctor_command() {
  bool can_run = true;
  for (const Finding& finding : diagnose_machine()) {
    const char* mark = finding.holds ? "ok" : finding.essential ? "FAIL" : "note";
    fmt::print("{:<5} {}\n", mark, finding.subject);
    if (!finding.holds) fmt::print("      {}\n", finding.advice);
    can_run = can_run && (finding.holds || !finding.essential);
  }
  fmt::print("\nThis machine {} run vgrid.\n", can_run ? "can" : "cannot");
  return can_run ? kSucceeded : kMachineFailed;
}

}  // namespace vgrid
