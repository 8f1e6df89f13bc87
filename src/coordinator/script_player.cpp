#include "coordinator/script_player.h"

#include <fmt/format.h>

namespace vgrid {

void ScriptPlayer::play_next() {
  const Timeline::Step step = timeline_.take();
  // The network goes first, so that a host that crashes cannot say goodbye.
  hosts_.network().apply(step);
  if (step.signal) agenda_.signal(*step.signal, step.targets->hosts);
  if (step.change) {
    for (const LinkId link : step.targets->links) check_jitter(link);
    for (const HostId host : step.targets->hosts) {
      hosts_.change(host, *step.change);
      if (step.change->up == false) agenda_.crash(host);
      if (step.change->up == true) agenda_.reboot(host);
    }
  }
  hosts_.worker().watcher.dispatch_if_touched();
}

void ScriptPlayer::check_jitter(LinkId link) {
  const LinkSpec& spec = hosts_.network().links()[link];
  if (spec.spread() <= spec.latency) return;
  hosts_.worker().recorder.warn(
      fmt::format("the jitter of link {} is cut to 0.58 of its latency, or delays would be negative",
                  hosts_.network().grid()[link].name));
}

}  // namespace vgrid
