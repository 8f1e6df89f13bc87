// Takes what guests give to `vgrid-event`. The text goes to all workers, and each puts the event into its
// timeline.
#pragma once

#include "coordinator/run/hosts.h"
#include "grid/read/events.h"

namespace vgrid {

class GuestEvents {
 public:
  GuestEvents(const Experiment& experiment, Hosts& hosts, Timeline& timeline);
  GuestEvents(const GuestEvents&) = delete;

 private:
  Event read(const std::string& text) const;
  /// Throws InputError for what the run was not set up for.
  void check(const Event& event) const;

  const Experiment& experiment_;
  Hosts& hosts_;
};

}  // namespace vgrid
