// BBR, in the first version, which Linux has (draft-cardwell-iccrg-bbr-congestion-control-00). It measures
// the path's rate and its least round trip, paces at that rate, and does not take loss for congestion.
#pragma once

#include <deque>

#include "netsim/tcp/congestion_control.h"
#include "netsim/tcp/policer_watch.h"

namespace vgrid::tcp {

class Bbr : public CongestionControl {
 public:
  Bbr(const Context& context, Instant now, std::uint32_t window);

  double rate() const override { return pacing_rate_; }
  bool needs_pacing() const override { return true; }
  void on_ack(const Ack& ack) override;
  void on_restart(Instant now, Duration idle) override;
  void begin_reduction() override { save_window(); }
  void on_timeout(bool is_new) override;
  void undo() override {
    plateau_ = {};
    policer_ = {};
  }

 private:
  enum class Mode { startup, drain, probe_bandwidth, probe_round_trip };

  double fastest() const { return fastest_.empty() ? 0 : fastest_.front().second; }
  double bandwidth() const { return policer_.rate().value_or(fastest()); }
  double pacing_gain() const;
  double burst() const;
  /// `gain` times what the path holds, and room for the bursts on their way through the two hosts.
  double flight_for(double gain, double more = 0) const;
  /// What will be left of `in_flight` when pacing next lets a burst leave.
  double flight_at_release(std::uint32_t in_flight, const Ack& ack) const;

  /// Returns whether a new round trip begins.
  bool measure_bandwidth(const DeliveryRate::Sample& sample);
  void measure_aggregation(const Ack& ack, bool is_new_round);
  void look_for_plateau();
  void follow_cycle(const Ack& ack);
  void begin_cycle(Instant now);
  void measure_round_trip(const Ack& ack, bool is_new_round);
  void end_round_trip_probe_if_due(Instant now);
  void save_window();
  void update_window(const Ack& ack);

  Mode mode_ = Mode::startup;
  double pacing_rate_;
  std::uint64_t round_ = 0;
  /// The count of delivered segments at which the round began.
  std::uint64_t round_start_;
  /// Rounds, with rates in segments a second that no later sample has reached. The highest comes first.
  std::deque<std::pair<std::uint64_t, double>> fastest_;
  struct Plateau {
    double bandwidth = 0;
    int rounds = 0;
  } plateau_;
  PolicerWatch policer_;
  bool has_filled_path_ = false;
  std::size_t cycle_step_ = 0;
  Instant cycle_step_began_{};

  Duration least_round_trip_;
  Instant least_seen_;
  Instant probe_ends_ = kNever;
  bool has_probed_for_a_round_ = false;
  bool is_restarting_ = false;

  /// How far acknowledgements run ahead of the path's rate, as when they come in batches.
  struct Aggregation {
    Instant start;
    double delivered = 0;
    /// The most in this period of five rounds, and in the last.
    std::array<double, 2> excess{};
  } aggregation_;

  CongestionPhase phase_ = CongestionPhase::open;
  /// In the first round of a recovery, it sends only as much as arrives.
  bool conserves_ = false;
  std::uint32_t saved_window_ = 0;
};

}  // namespace vgrid::tcp
