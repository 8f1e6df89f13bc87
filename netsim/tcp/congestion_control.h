// Decides how many segments a sender may have in flight, and how fast it may send them.
#pragma once

#include <memory>

#include "core/net_settings.h"
#include "core/random.h"
#include "core/stream_statistics.h"
#include "netsim/tcp/linux_rules.h"
#include "netsim/tcp/rtt_estimator.h"
#include "netsim/tcp/scoreboard.h"

namespace vgrid::tcp {

class CongestionControl {
 public:
  /// The parts of the sender that it looks at.
  struct Context {
    Scoreboard& board;
    const RttEstimator& rtt;
    const std::uint32_t& segment_size;
    const NetSettings& settings;
    RandomStream& random;
  };
  /// An acknowledgement, once the scoreboard has taken it.
  struct Ack {
    Instant now;
    const Scoreboard::Receipt& receipt;
    CongestionPhase phase;
    std::uint32_t newly_lost;
    std::uint32_t in_flight_before;
    /// When pacing lets the next burst leave.
    Instant next_release;
  };

  /// It takes over the window of the algorithm `before` it, if there was one.
  static std::unique_ptr<CongestionControl> make(const Context& context, Instant now,
                                                 const CongestionControl* before = nullptr);
  explicit CongestionControl(const Context& context) : context_(context) {}
  virtual ~CongestionControl() = default;

  std::uint32_t window() const { return window_; }
  std::uint32_t threshold() const { return threshold_; }
  void set_window(std::uint32_t window) { window_ = window; }
  /// In segments a second. Where the sender is not paced, it still sets the size of bursts.
  virtual double rate() const = 0;
  virtual bool needs_pacing() const = 0;
  /// Whether it is in slow start, and the window has not stopped growing for lack of use.
  virtual bool is_doubling() const { return false; }

  /// Called before the sender's phase changes for the acknowledgement, and after.
  virtual void on_round_trip(const Scoreboard::Receipt&, Instant) {}
  virtual void on_ack(const Ack& ack) = 0;
  /// Data is about to leave, and none is in flight.
  virtual void on_restart(Instant now, Duration idle) = 0;
  virtual void on_sent(std::uint32_t /*segments*/) {}
  /// The sender has stopped sending for now.
  virtual void on_pause(Instant /*now*/, bool /*is_window_full*/, bool /*is_buffer_full*/) {}

  /// For a loss, or a mark of congestion.
  virtual void begin_reduction() = 0;
  virtual void end_reduction() {}
  /// Losses have been found by a timer, so no acknowledgement makes room to repeat them.
  virtual void on_late_loss() {}
  /// `is_new` unless the window has already been reduced for this congestion.
  virtual void on_timeout(bool is_new) = 0;
  /// The last reduction has turned out to be needless.
  virtual void undo() = 0;

 protected:
  Context context_;
  std::uint32_t window_ = kInitialWindow;
  std::uint32_t threshold_ = INT32_MAX;
};

}  // namespace vgrid::tcp
