#include "coordinator/run/guest_events.h"

#include <fmt/format.h>

#include "coordinator/sync/partitioner.h"
#include "grid/real_stacks.h"

namespace vgrid {

GuestEvents::GuestEvents(const Experiment& experiment, Hosts& hosts, Timeline& timeline)
    : experiment_(experiment), hosts_(hosts) {
  hosts.worker().submit_event = [this](HostId host, const std::string& text) {
    check(read(text));
    return hosts_.network().announce_event(experiment_.grid[host].node, text);
  };
  hosts.network().on_guest_event = [this, &timeline](const std::string& text) {
    timeline.add(read(text), hosts_.worker().events.now());
  };
}

Event GuestEvents::read(const std::string& text) const {
  TargetReader targets(experiment_.grid, hosts_.directory());
  return EventReader(experiment_, hosts_.directory(), targets).read_from_guest(text);
}

void GuestEvents::check(const Event& event) const {
  const Grid& grid = experiment_.grid;
  check_real_stacks(experiment_, event);
  if (event.change.speed && event.change.speed->flop_rate && !experiment_.core_flop_rate)
    throw InputError(
        "a speed can be a flop rate only if the experiment file has one too, or has `calibration.core`");
  for (const SiteId site : event.targets.sites) {
    if (!hosts_.network().edge_at(grid[site].node))
      throw InputError(
          fmt::format("the site {} needs a `firewall` or `nat` in the experiment file, even an open one",
                      grid.name_of(site)));
  }
  const Partition& partition = hosts_.network().outbox().share().partition;
  if (const auto link = link_made_too_short(experiment_, partition, event)) {
    throw InputError(fmt::format(
        "link {} joins two workers, so a guest cannot make it faster than the experiment file does",
        grid[*link].name));
  }
}

}  // namespace vgrid
