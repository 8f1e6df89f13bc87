// How a congestion window grows and shrinks: Reno, or CUBIC as RFC 9438 gives it, with HyStart.
// Windows are in segments. ns-3's CUBIC lacks the region in which it keeps up with Reno, and so reaches 40%
// of the right rate on a lossy path.
#pragma once

#include <optional>

#include "core/tcp_settings.h"

namespace vgrid::tcp {

class CongestionControl {
 public:
  void choose(Congestion kind) { kind_ = kind; }

  std::uint32_t threshold_after_loss(std::uint32_t window);
  /// After a timeout.
  void start_over();
  /// What `segments` newly acknowledged add to a window that is past slow start.
  std::uint32_t growth(std::uint32_t window, std::uint32_t segments, Instant now, Duration round_trip);

  /// An acknowledgement has come for data that was sent after the last round began.
  void begin_round(Instant now) { round_ = {now, now}; }
  /// Takes a measured round trip, and says whether slow start should end at this window.
  bool finds_path_full(std::uint32_t window, Instant now, Duration round_trip);

 private:
  /// One stretch of congestion avoidance.
  struct Epoch {
    Duration age;
    Instant last_growth;
    double plateau;
    double seconds_to_plateau;
    double reno_window;
  };
  /// One round trip of slow start.
  struct Round {
    Instant start;
    Instant last_in_train;
    Duration least_round_trip = Duration::max();
    int samples = 0;
  };

  double cubic_target(double window, double segments, Instant now, Duration round_trip);

  Congestion kind_ = Congestion::cubic;
  double window_at_loss_ = 0;
  double growth_due_ = 0;
  Duration least_round_trip_ = Duration::max();
  std::optional<Epoch> epoch_;
  Round round_;
};

}  // namespace vgrid::tcp
