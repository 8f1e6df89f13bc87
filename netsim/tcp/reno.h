// Reno's congestion control (RFC 5681), with what Linux does for every algorithm that goes by loss: the
// window shrinks gradually (RFC 6937), and one that is not used neither grows nor stays (RFC 2861).
#pragma once

#include "netsim/tcp/congestion_control.h"

namespace vgrid::tcp {

class Reno : public CongestionControl {
 public:
  Reno(const Context& context, Instant now) : CongestionControl(context), last_validated_(now) {}

  double rate() const override;
  bool needs_pacing() const override { return false; }
  bool is_doubling() const override {
    return window_ < threshold_ &&
           context_.board.sent() <= grew_at_ + std::uint64_t{window_} * context_.segment_size;
  }
  void on_ack(const Ack& ack) override;
  void on_restart(Instant now, Duration idle) override;
  void on_sent(std::uint32_t segments) override { reduction_.sent += segments; }
  void on_pause(Instant now, bool is_window_full, bool is_buffer_full) override;
  void begin_reduction() override;
  void end_reduction() override { window_ = threshold_; }
  void on_late_loss() override { reduce(1, false); }
  void on_timeout(bool is_new) override;
  void undo() override;

 protected:
  virtual std::uint32_t threshold_after_loss() { return window_ / 2; }
  /// Past slow start: how many segments must be acknowledged for the window to grow by one.
  virtual std::uint32_t segments_for_growth(std::uint32_t /*acknowledged*/, Instant) { return window_; }

 private:
  bool is_window_used() const;
  void grow(std::uint32_t acknowledged, Instant now);
  void reduce(std::uint32_t delivered, bool is_safe_to_grow);
  /// Keeps the way back to the present window short, before that is cut for lack of use.
  void remember_window() { threshold_ = std::max(threshold_, window_ / 2 + window_ / 4); }

  struct Reduction {
    std::uint32_t window_before = kInitialWindow;
    std::uint32_t threshold_before = 0;
    std::int64_t delivered = 0;
    std::int64_t sent = 0;
  };
  /// How much of the window the sender has used in the last round trip.
  struct Use {
    bool was_full = false;
    std::uint32_t most = 0;
    Offset until = 0;
  };

  CongestionPhase phase_ = CongestionPhase::open;
  std::uint32_t towards_growth_ = 0;
  /// What had been sent when the window last grew, or started again.
  Offset grew_at_ = 1;
  Reduction reduction_;
  Use use_;
  Instant last_validated_;
  std::uint32_t most_since_validated_ = 0;
};

}  // namespace vgrid::tcp
