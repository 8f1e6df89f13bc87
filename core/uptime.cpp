#include "core/uptime.h"

#include <algorithm>

namespace vgrid {

Uptime::Seconds Uptime::until(Instant end) const {
  const double lately = is_up ? std::max(to_seconds(end - since), 0.0) : 0;
  Seconds seconds{lately, lately * load};
  for (const Series::Span& span : before) {
    const double length = std::max(to_seconds(std::min(span.end, end) - span.start), 0.0);
    seconds.up += length * span.means[0];
    seconds.loaded += length * span.means[1];
  }
  return seconds;
}

void UptimeMeter::change(Instant time, std::optional<bool> is_up, std::optional<double> load) {
  history_.extend(time, present_.is_up ? Series::Levels{1, present_.load} : Series::Levels{});
  present_ = {{}, time, is_up.value_or(present_.is_up), load.value_or(present_.load)};
}

Uptime UptimeMeter::reading() const {
  Uptime uptime = present_;
  uptime.before = history_.spans();
  return uptime;
}

}  // namespace vgrid
