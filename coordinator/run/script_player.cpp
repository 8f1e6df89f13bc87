#include "coordinator/run/script_player.h"

#include <fmt/format.h>

namespace vgrid {

ScriptPlayer::ScriptPlayer(const Experiment& experiment, Hosts& hosts, JobRunner& runner, RunReport& report)
    : timeline_(experiment, experiment.script),
      hosts_(hosts),
      runner_(runner),
      report_(report),
      guest_events_(experiment, hosts, timeline_) {
  runner.dependencies().on_met = [this](std::size_t task, Instant at) { timeline_.meet(task, at); };
}

void ScriptPlayer::play_next() {
  constexpr std::size_t kMostEventsKept = 50'000;
  const Timeline::Step step = timeline_.take();
  if (step.event && report_.events.size() < kMostEventsKept) report_.events.push_back(*step.event);
  // The network goes first, so that no FIN or reset leaves a host that crashes.
  hosts_.network().apply(step);
  if (step.action) runner_.act(*step.action, step.targets->hosts);
  if (step.change) {
    hosts_.uptimes().apply(hosts_.worker().events.now(), *step.targets, *step.change);
    for (const LinkId link : step.targets->links) check_jitter(link);
    for (const HostId host : step.targets->hosts) {
      step.targets->disk.empty() ? hosts_.change(host, *step.change)
                                 : hosts_.change_disk(host, step.targets->disk, *step.change);
      if (step.change->up == false) runner_.crash(host);
      if (step.change->up == true) runner_.reboot(host);
    }
  }
  hosts_.worker().watcher.dispatch_if_touched();
}

void ScriptPlayer::check_jitter(LinkId link) {
  const LinkStates& links = hosts_.network().links();
  const LinkSpec& forth = links[{link, true}];
  if (forth.spread() <= std::min(forth.latency, links[{link, false}].latency)) return;
  hosts_.worker().recorder.warn(
      fmt::format("the jitter of link {} is cut to 0.58 of its latency, or delays would be negative",
                  hosts_.network().grid()[link].name));
}

}  // namespace vgrid
