#include "report/real_time.h"

#include <fmt/format.h>

#include <algorithm>

namespace vgrid {
namespace {

std::string_view advice_for(const RealTimeUse& use, Duration rest) {
  // A turn costs about as much as twenty events of the network.
  constexpr int kEventsPerTurn = 20;
  const Duration most = std::max({use.guests, use.own, use.waiting, rest});
  if (use.all < 2s * static_cast<long>(use.workers)) return "";
  if (most == use.waiting) return " A longer lookahead, or more even work, would make the workers wait less.";
  if (most == rest) return "";
  if (most == use.own && use.has_packet_model && use.events > kEventsPerTurn * use.turns)
    return " --network flow may be faster.";
  if (use.could_use_more_workers()) return " --workers auto may be faster.";
  return most == use.own ? " Programs that make fewer and larger system calls would be faster." : "";
}

}  // namespace

RealTimeUse RealTimeUse::of(const Experiment& experiment, const RunReport& report, const Records& records) {
  RealTimeUse use{.has_packet_model = experiment.network == NetworkModel::packet,
                  .workers = std::max<std::size_t>(report.workers.size(), 1)};
  for (const auto& [number, worker] : records.workers) {
    use.guests += worker.guests_cpu_time;
    use.own += worker.own_cpu_time;
    use.all += worker.wall_time;
    use.events += worker.events;
    use.turns += worker.turns;
  }
  for (const WorkerReport& worker : report.workers) use.waiting += worker.waiting;
  return use;
}

std::string real_time_text(const RealTimeUse& use) {
  // A worker polls for a part of its waits, which also counts as its own CPU time.
  const Duration busy = use.guests + use.own + use.waiting;
  const Duration whole = std::max({use.all, busy, 1ns});
  const auto share = [&](Duration part) {
    return fmt::format("{:.0f}%", 100 * to_seconds(part) / to_seconds(whole));
  };
  const std::string waiting = use.waiting > 0s ? ", " + share(use.waiting) + " waiting for workers" : "";
  return fmt::format(
      "Real time: {} in guests, {} in vgrid{}, and {} elsewhere, such as in starting hosts.{}\n",
      share(use.guests), share(use.own), waiting, share(whole - busy), advice_for(use, whole - busy));
}

}  // namespace vgrid
