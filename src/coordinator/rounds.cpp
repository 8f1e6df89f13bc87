#include "coordinator/rounds.h"

#include "core/packing.h"

namespace vgrid {

struct RoundLetter {
  Outlook outlook;
  /// Of all that the sender has sent, to whomever.
  Instant earliest_sent;
  std::vector<Notice> notices;
  std::optional<Instant> retry_locks_at;
  std::vector<JobConnection> connections;
  std::vector<Parcel> parcels;
};

VGRID_FIELDS(Outlook, next, last_activity, is_quiet, last_progress, has_repeated_timeouts,
             has_spinning_thread, now)
VGRID_FIELDS(JobConnection, server, ends, job)
VGRID_FIELDS(Notice, at, instance, failure)
VGRID_FIELDS(EventQueue::Key, time, maker, number)
VGRID_FIELDS(Parcel, key, owner, bytes)
VGRID_FIELDS(RoundLetter, outlook, earliest_sent, notices, retry_locks_at, connections, parcels)

Rounds::Rounds(const Experiment& experiment, const RunOptions& options, Hosts& hosts, Agenda& agenda)
    : peers_(*options.peers),
      hosts_(hosts),
      agenda_(agenda),
      border_(hosts.network().border()),
      shared_(options.folders, hosts.worker().recorder) {
  agenda.on_notice = [this, delay = experiment.time.control_delay](const Notice& notice) {
    notices_.push_back(notice);
    earliest_news_ = std::min(earliest_news_, later(notice.at, delay));
  };
  // Each close and exit comes here, so a guest that has made a file there is noticed as it lets go of it.
  hosts.worker().on_unlock = [this] {
    if (!shared_.check_use()) return;
    retry_locks_at_ = later(hosts_.worker().events.now(), border_.share().partition.lookahead);
    earliest_news_ = std::min(earliest_news_, *retry_locks_at_);
  };
}

Rounds::~Rounds() {
  agenda_.on_notice = nullptr;
  hosts_.worker().on_unlock = nullptr;
}

Outlook Rounds::meet(const Outlook& own) {
  const std::size_t self = border_.share().worker;
  RoundLetter letter{own, earliest_sent(), std::exchange(notices_, {}), std::exchange(retry_locks_at_, {}),
                     hosts_.worker().jobs.take_remote()};
  letter.outlook.is_quiet = own.is_quiet && letter.notices.empty();
  earliest_news_ = kNever;
  std::vector<std::string> letters;
  for (std::vector<Parcel>& parcels : border_.take()) {
    letter.parcels = std::move(parcels);
    letters.push_back(letters.size() == self ? "" : pack(letter));
  }

  Outlook all = letter.outlook;
  others_next_ = letter.earliest_sent;
  Worker& worker = hosts_.worker();
  for (std::string& bytes : peers_.exchange(std::move(letters))) {
    if (bytes.empty()) continue;
    letter = unpack<RoundLetter>(std::move(bytes));
    others_next_ = std::min({others_next_, letter.outlook.next, letter.earliest_sent});
    all.last_activity = std::max(all.last_activity, letter.outlook.last_activity);
    all.last_progress = std::max(all.last_progress, letter.outlook.last_progress);
    all.now = std::max(all.now, letter.outlook.now);
    all.has_repeated_timeouts |= letter.outlook.has_repeated_timeouts;
    all.has_spinning_thread |= letter.outlook.has_spinning_thread;
    all.is_quiet = all.is_quiet && letter.outlook.is_quiet;
    for (const Notice& notice : letter.notices) agenda_.hear(notice);
    for (const JobConnection& connection : letter.connections) {
      if (worker.jobs.is_here(connection.server)) worker.jobs.add(connection);
    }
    for (Parcel& parcel : letter.parcels) {
      worker.events.insert(parcel.key, parcel.owner, [this, bytes = std::move(parcel.bytes)]() mutable {
        hosts_.network().receive(std::move(bytes));
      });
    }
    if (letter.retry_locks_at)
      worker.events.schedule(*letter.retry_locks_at, Owner::coordinator, [&worker] { worker.retry_locks(); });
  }
  all.next = std::min(own.next, others_next_);
  common_horizon_ = later(all.next, border_.share().partition.lookahead);
  return all;
}

// A lookahead more would be safe too. But two busy workers would then be out of step, and take turns.
Instant Rounds::horizon() const { return std::max(common_horizon_, std::min(others_next_, earliest_sent())); }

}  // namespace vgrid
