// For how long a host or link has been up, and how much of that time others have loaded it.
#pragma once

#include <optional>

#include "core/series.h"

namespace vgrid {

struct Uptime {
  struct Seconds {
    double up = 0;
    /// The time for which the other load would have kept it wholly busy.
    double loaded = 0;
  };

  /// A run's end can lie before the last change, as after a deadlock.
  Seconds until(Instant end) const;

  /// The first two quantities are those of Seconds.
  Spans before;
  Instant since{};
  bool is_up = true;
  double load = 0;
};

class UptimeMeter {
 public:
  UptimeMeter(bool is_up, double load) : present_{.is_up = is_up, .load = load} {}

  void change(Instant time, std::optional<bool> is_up, std::optional<double> load);
  Uptime reading() const;

 private:
  Uptime present_;
  Series history_{Instant{}, 256};
};

}  // namespace vgrid
