#include "coordinator/sync/windows.h"

#include "core/packing.h"

namespace vgrid {

struct WindowMessage {
  NextEventReport report;
  /// Of all that the sender has sent, to whomever.
  Instant earliest_sent;
  std::vector<JobEvent> job_events;
  std::optional<Instant> retry_locks_at;
  std::vector<JobConnection> connections;
  std::vector<RemoteEvent> remote_events;
};

VGRID_FIELDS(NextEventReport, next, last_activity, is_quiet, last_progress, has_repeated_timeouts,
             has_spinning_thread, now)
VGRID_FIELDS(JobConnection, server, ends, job)
VGRID_FIELDS(JobEvent, at, instance, failure)
VGRID_FIELDS(EventQueue::Key, time, maker, number)
VGRID_FIELDS(RemoteEvent, key, owner, bytes)
VGRID_FIELDS(WindowMessage, report, earliest_sent, job_events, retry_locks_at, connections, remote_events)

void Windows::send(const JobEvent& event, Instant effect) {
  job_events_.push_back(event);
  earliest_effect_ = std::min(earliest_effect_, effect);
}

// Each close and exit may release a lock. So a guest that has made a file in the shared folder is noticed
// here as it lets go of it.
void Windows::note_lock_releases() {
  const auto released = worker_.lock_waiters.take_release();
  if (!released || !uses_shared_folder_()) return;
  retry_locks_at_ = later(*released, outbox_.share().partition.lookahead);
  earliest_effect_ = std::min(earliest_effect_, *retry_locks_at_);
}

NextEventReport Windows::exchange(const NextEventReport& own) {
  note_lock_releases();
  const std::size_t self = outbox_.share().worker;
  WindowMessage message{own, earliest_sent(), std::exchange(job_events_, {}),
                        std::exchange(retry_locks_at_, {}), worker_.jobs.take_remote()};
  message.report.is_quiet = own.is_quiet && message.job_events.empty();
  earliest_effect_ = kNever;
  std::vector<std::string> messages;
  for (std::vector<RemoteEvent>& remote_events : outbox_.take()) {
    message.remote_events = std::move(remote_events);
    messages.push_back(messages.size() == self ? "" : pack(message));
  }

  NextEventReport all = message.report;
  others_next_ = message.earliest_sent;
  for (std::string& bytes : peers_.exchange(std::move(messages))) {
    if (bytes.empty()) continue;
    message = unpack<WindowMessage>(std::move(bytes));
    others_next_ = std::min({others_next_, message.report.next, message.earliest_sent});
    all.last_activity = std::max(all.last_activity, message.report.last_activity);
    all.last_progress = std::max(all.last_progress, message.report.last_progress);
    all.now = std::max(all.now, message.report.now);
    all.has_repeated_timeouts |= message.report.has_repeated_timeouts;
    all.has_spinning_thread |= message.report.has_spinning_thread;
    all.is_quiet = all.is_quiet && message.report.is_quiet;
    for (const JobEvent& event : message.job_events) receivers_.job_event(event);
    for (const JobConnection& connection : message.connections) {
      if (worker_.jobs.is_here(connection.server)) worker_.jobs.add(connection);
    }
    for (RemoteEvent& remote : message.remote_events) {
      worker_.events.insert(remote.key, remote.owner, [this, bytes = std::move(remote.bytes)]() mutable {
        receivers_.network(std::move(bytes));
      });
    }
    if (message.retry_locks_at)
      worker_.events.schedule(*message.retry_locks_at, Owner::coordinator,
                              [this] { worker_.lock_waiters.wake_all(); });
  }
  all.next = std::min(own.next, others_next_);
  window_end_ = later(all.next, outbox_.share().partition.lookahead);
  return all;
}

// One more lookahead would be safe too. But two busy workers would then get windows that do not overlap, and
// each would wait while the other works.
Instant Windows::lbts() {
  note_lock_releases();
  return std::max(window_end_, std::min(others_next_, earliest_sent()));
}

}  // namespace vgrid
