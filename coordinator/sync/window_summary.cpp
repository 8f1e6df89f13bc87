#include "coordinator/sync/window_summary.h"

namespace vgrid {

void WindowSummary::merge(WindowSummary other) {
  second_next = std::min(second_next, other.second_next);
  if (other.next_worker != next_worker)
    second_next = std::min(second_next, std::max(report.next, other.report.next));
  if (other.report.next < report.next) next_worker = other.next_worker;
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
  return std::min(worker == next_worker ? second_next : report.next, earliest_sent);
}

}  // namespace vgrid
