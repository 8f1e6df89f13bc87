#include "coordinator/sync/windows.h"

#include "core/packing.h"

namespace vgrid {

VGRID_FIELDS(NextEventReport, next, last_activity, is_quiet, last_progress, has_repeated_timeouts,
             has_spinning_thread, now)
VGRID_FIELDS(JobConnection, server, ends, job)
VGRID_FIELDS(JobEvent, at, instance, failure)
VGRID_FIELDS(EventQueue::Key, time, maker, number)
VGRID_FIELDS(RemoteEvent, key, owner, bytes)
VGRID_FIELDS(WindowSummary::News, job_events, retry_locks_at, connections, receivers)
VGRID_FIELDS(WindowSummary, report, next_by_worker, earliest_sent, news)

void Windows::send(const JobEvent& event, Instant effect) {
  job_events_.push_back(event);
  earliest_effect_ = std::min(earliest_effect_, effect);
}

// Each close and exit may release a lock. So a guest that has made a file in the shared folder is noticed
// here as it lets go of it.
void Windows::note_lock_releases() {
  const auto released = worker_.lock_waiters.take_release();
  if (!released) return;
  check_shared_folder_();
  if (!worker_.lock_waiters.has_common_locks) return;
  retry_locks_at_ = later(*released, outbox_.share().partition.lookahead);
  earliest_effect_ = std::min(earliest_effect_, *retry_locks_at_);
}

WindowSummary Windows::send_own(const NextEventReport& own) {
  note_lock_releases();
  const std::size_t self = outbox_.share().worker;
  WindowSummary summary{.report = own, .earliest_sent = earliest_sent()};
  if (own.next != kNever) summary.next_by_worker[self] = own.next;
  WindowSummary::News news{std::exchange(job_events_, {}), std::exchange(retry_locks_at_, {}),
                           worker_.jobs.take_remote()};
  summary.report.is_quiet = own.is_quiet && news.job_events.empty();
  earliest_effect_ = kNever;
  for (const auto& [receiver, remote_events] : outbox_.take())
    peers_.send(news.receivers.emplace_back(receiver), Peers::Channel::events, pack(remote_events));
  if (!news.job_events.empty() || news.retry_locks_at || !news.connections.empty() || !news.receivers.empty())
    summary.news[self] = std::move(news);
  return summary;
}

std::string Windows::receive(std::size_t sender, Peers::Channel channel) {
  return peers_.receive(sender, channel, [this] { return worker_.use_idle_time(); });
}

// By dissemination (Hensgen and others, 1988): each step doubles the number of workers that one has heard of.
void Windows::reduce(WindowSummary& summary) {
  const std::size_t self = outbox_.share().worker;
  const std::size_t count = outbox_.share().partition.workers;
  for (std::size_t distance = 1; distance < count; distance *= 2) {
    peers_.send((self + distance) % count, Peers::Channel::reduction, pack(summary));
    summary.merge(
        unpack<WindowSummary>(receive((self + count - distance) % count, Peers::Channel::reduction)));
  }
}

void Windows::take(std::size_t sender, const WindowSummary::News& news) {
  for (const JobEvent& event : news.job_events) receivers_.job_event(event);
  for (const JobConnection& connection : news.connections) {
    if (worker_.jobs.is_here(connection.server)) worker_.jobs.add(connection);
  }
  if (std::ranges::binary_search(news.receivers, outbox_.share().worker)) {
    for (RemoteEvent& remote : unpack<std::vector<RemoteEvent>>(receive(sender, Peers::Channel::events))) {
      worker_.events.insert(remote.key, remote.owner, [this, bytes = std::move(remote.bytes)]() mutable {
        receivers_.network(std::move(bytes));
      });
    }
  }
  if (news.retry_locks_at)
    worker_.events.schedule(*news.retry_locks_at, Owner::coordinator,
                            [this] { worker_.lock_waiters.wake_all(); });
}

NextEventReport Windows::exchange(const NextEventReport& own) {
  const std::size_t self = outbox_.share().worker;
  WindowSummary all = send_own(own);
  reduce(all);
  for (const auto& [sender, news] : all.news) {
    if (sender != self) take(sender, news);
  }
  peers_.end_exchange();
  others_next_ = all.next_beside(self);
  all.report.next = std::min(own.next, others_next_);
  window_end_ = all.window_end(self, lookaheads_, outbox_.share().partition.lookahead);
  return all.report;
}

Instant Windows::lbts() {
  note_lock_releases();
  return std::max(std::min(window_end_, later(earliest_sent(), outbox_.share().partition.lookahead)),
                  std::min(others_next_, earliest_sent()));
}

}  // namespace vgrid
