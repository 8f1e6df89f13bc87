#include "interpose/task/activity.h"

#include <algorithm>
#include <utility>

#include "core/measurements.h"
#include "interpose/task/thread.h"

namespace vgrid {

void Activity::change(const State& from, const State& to, Instant now) {
  catch_up(now);
  --threads_[index(from.doing)];
  ++threads_[index(to.doing)];
  if (from.counter == to.counter) return;
  if (const auto old = std::ranges::find(computing_, from.counter, &Computing::counter);
      old != computing_.end()) {
    if (--old->threads == 0) computing_.erase(old);
  }
  if (!to.counter) return;
  auto entry = std::ranges::find(computing_, to.counter, &Computing::counter);
  if (entry == computing_.end()) entry = computing_.insert(entry, {to.counter, 0, to.counter->at(now)});
  ++entry->threads;
}

void Activity::catch_up(Instant now) {
  if (now <= series_.position()) return;
  long double on_cores = 0;
  for (Computing& entry : computing_) {
    const long double share = entry.counter->at(now);
    on_cores += entry.threads * (share - std::exchange(entry.share_seen, share));
  }
  Series::Levels shares{};
  if (const int threads = threads_[index(Doing::computing)]; threads > 0) {
    shares[quantity::computing] =
        std::clamp(static_cast<double>(on_cores / threads / (now - series_.position()).count()), 0.0, 1.0);
    shares[quantity::core_wait] = 1 - shares[quantity::computing];
  } else if (threads_[index(Doing::disk)] > 0) {
    shares[quantity::disk_wait] = 1;
  } else if (threads_[index(Doing::network)] > 0) {
    shares[quantity::network_wait] = 1;
  }
  series_.extend(now, shares);
}

Spans Activity::spans(Instant now) const {
  Activity copy = *this;
  copy.catch_up(now);
  return copy.series_.spans();
}

}  // namespace vgrid
