#include "interpose/activity.h"

#include <algorithm>
#include <utility>

#include "core/measurements.h"

namespace vgrid {

void Activity::change(Doing from, Doing to, const Moment& now) {
  catch_up(now);
  --threads_[index(from)];
  ++threads_[index(to)];
}

void Activity::catch_up(const Moment& now) {
  const Duration on_core = now.share - std::exchange(share_, now.share);
  if (now.time == series_.position()) return;
  Series::Levels shares{};
  if (threads_[index(Doing::computing)] > 0) {
    shares[quantity::computing] =
        std::min(to_seconds(on_core) / to_seconds(now.time - series_.position()), 1.0);
    shares[quantity::core_wait] = 1 - shares[quantity::computing];
  } else if (threads_[index(Doing::disk)] > 0) {
    shares[quantity::disk_wait] = 1;
  } else if (threads_[index(Doing::network)] > 0) {
    shares[quantity::network_wait] = 1;
  }
  series_.extend(now.time, shares);
}

Spans Activity::spans(const Moment& now) const {
  Activity copy = *this;
  copy.catch_up(now);
  return copy.series_.spans();
}

}  // namespace vgrid
