#include "grid/path_forecast.h"

#include <fmt/format.h>

#include "core/errors.h"
#include "grid/link_states.h"

namespace vgrid {

PathForecast forecast_path(const Experiment& experiment, NodeId from, NodeId to) {
  constexpr Bytes kPingOnWire{84 + kFrameOverhead.count};
  const Grid& grid = experiment.grid;
  LinkStates links(grid);
  for (Timeline timeline(experiment, experiment.script); timeline.next_time() == Instant{};)
    links.apply(timeline.take());
  const std::vector<Hop> hops = links.path(from, to);
  if (hops.empty() || !std::ranges::all_of(hops, [&](Hop hop) { return links.carries(hop.link); })) {
    const std::string ends = fmt::format("between {} and {}", grid[from].name, grid[to].name);
    throw InputError(Routes(grid).next_link(from, to) ? "no path " + ends + " is up at time 0"
                                                      : "no link lies " + ends);
  }
  const std::size_t more_for_ipv6 = grid[from].ip == IpVersions::v6 || grid[to].ip == IpVersions::v6 ? 20 : 0;
  PathForecast path{
      .nodes = {from}, .equal_paths = links.count_paths(from, to), .mtu = links.path_mtu(from, to)};
  for (const Hop hop : hops) {
    if (links.end_of(hop) != path.nodes.back()) path.nodes.push_back(links.end_of(hop));
    path.links.push_back(hop.link);
    path.loss += (1 - path.loss) * links[hop].loss;
    if (links.capacity(hop) >= path.capacity) continue;
    path.capacity = links.capacity(hop);
    path.bottleneck = hop.link;
  }
  for (const std::vector<Hop>& way : {hops, links.path(to, from)}) {
    for (const Hop hop : way) {
      path.round_trip += links[hop].latency;
      path.ping += links[hop].latency + links.capacity(hop).time_for({kPingOnWire.count + more_for_ipv6});
    }
  }
  for (const Hop hop : links.path(to, from)) path.loss_back += (1 - path.loss_back) * links[hop].loss;
  const double share = static_cast<double>(path.mtu.count - kTcpHeaders.count - more_for_ipv6) /
                       static_cast<double>(path.mtu.count + kFrameOverhead.count);
  path.goodput = {static_cast<std::uint64_t>(share * static_cast<double>(path.capacity.per_second))};
  return path;
}

}  // namespace vgrid
