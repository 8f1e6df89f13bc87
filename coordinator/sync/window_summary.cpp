#include "coordinator/sync/window_summary.h"

namespace vgrid {

void WindowSummary::merge(WindowSummary other) {
  next_by_worker.merge(other.next_by_worker);
  report = {std::min(report.next, other.report.next),
            std::max(report.last_activity, other.report.last_activity),
            report.is_quiet && other.report.is_quiet,
            std::max(report.last_progress, other.report.last_progress),
            report.has_repeated_timeouts || other.report.has_repeated_timeouts,
            report.has_spinning_thread || other.report.has_spinning_thread,
            std::max(report.now, other.report.now)};
  earliest_sent = std::min(earliest_sent, other.earliest_sent);
  news.merge(other.news);
}

Instant WindowSummary::next_beside(std::size_t worker) const {
  Instant earliest = earliest_sent;
  for (const auto& [other, next] : next_by_worker) {
    if (other != worker) earliest = std::min(earliest, next);
  }
  return earliest;
}

// To go on until the first thing can come would be safe too. But two busy workers would then get windows that
// do not overlap, and each would wait while the other works. So the lookahead counts from the earliest event
// of all.
Instant WindowSummary::window_end(std::size_t worker, std::span<const Duration> lookaheads,
                                  Duration least) const {
  std::pair first(later(earliest_sent, least), least);
  for (const auto& [other, next] : next_by_worker) {
    const Duration lookahead = lookaheads[other];
    if (other != worker) first = std::min(first, std::pair(later(next, lookahead), lookahead));
  }
  return later(std::min(report.next, earliest_sent), first.second);
}

}  // namespace vgrid
