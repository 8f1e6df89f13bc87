// CUBIC (RFC 9438), which is Linux's default. After a loss, the window follows a cubic curve in time, whose
// plateau lies where the loss came. HyStart ends slow start before the first loss.
#pragma once

#include "netsim/tcp/reno.h"

namespace vgrid::tcp {

class Cubic : public Reno {
 public:
  using Reno::Reno;

  void on_round_trip(const Scoreboard::Receipt& receipt, Instant now) override;
  void on_restart(Instant now, Duration idle) override;
  void on_timeout(bool is_new) override;

 private:
  /// One stretch of congestion avoidance.
  struct Epoch {
    Instant start;
    double plateau;
    double seconds_to_plateau;
    /// What Reno would have reached.
    double reno_window;
    /// Linux works the pace out again only when the window has changed, or after 32 ms.
    std::uint32_t needed = 0;
    std::uint32_t for_window = 0;
    Instant worked_out{};
  };
  /// One round trip of slow start.
  struct Round {
    Offset end = 0;
    Instant start{};
    /// The last of the acknowledgements that have come close together since the start.
    Instant last_close_ack{};
    Duration least_round_trip = Duration::max();
    std::uint32_t samples = 0;
  };

  std::uint32_t threshold_after_loss() override;
  std::uint32_t segments_for_growth(std::uint32_t acknowledged, Instant now) override;
  bool is_path_full(std::uint32_t delivered, Duration round_trip, Instant now);

  double window_at_loss_ = 0;
  Duration least_round_trip_ = Duration::max();
  std::optional<Epoch> epoch_;
  Round round_;
  bool has_found_path_full_ = false;
};

}  // namespace vgrid::tcp
