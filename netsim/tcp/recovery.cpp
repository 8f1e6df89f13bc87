#include "netsim/tcp/recovery.h"

namespace vgrid::tcp {

using Phase = CongestionPhase;

bool Recovery::may_probe_tail() const {
  return !tail_probe_ && (phase_ == Phase::open || phase_ == Phase::reduction);
}

std::uint32_t Recovery::on_ack(const Feedback& feedback, bool advances, Instant now) {
  if (feedback.duplicate) take_duplicate(*feedback.duplicate);
  if (tail_probe_ && feedback.in_order >= tail_probe_->end) judge_tail_probe(feedback, advances);
  // The peer echoes a mark until it hears of the reduction, which it does with the first data after `until_`.
  const bool is_over =
      phase_ >= Phase::reduction && board_.acknowledged() >= until_ + (phase_ == Phase::reduction);
  if (was_needless(feedback, advances)) {
    control_->undo();
    board_.forget_losses();
    doubt_.reset();
    phase_ = Phase::open;
  } else if (is_over) {
    if (phase_ != Phase::loss) control_->end_reduction();
    if (phase_ != Phase::reduction && patience_.recoveries_left > 0 && --patience_.recoveries_left == 0)
      patience_.quarters = 1;
    phase_ = Phase::open;
  }
  const std::uint32_t lost = detect_losses(now);
  if (phase_ < Phase::reduction) phase_ = board_.sacked() > 0 ? Phase::disorder : Phase::open;
  if (feedback.echoes_congestion) {
    if (phase_ < Phase::reduction) enter(Phase::reduction);
    doubt_.reset();
  }
  return lost;
}

void Recovery::take_duplicate(Range duplicate) {
  const auto segments = static_cast<std::uint32_t>((duplicate.size() - 1) / context_.segment_size + 1);
  reported_duplicates_ += segments;
  if (doubt_ && duplicate.end > doubt_->from) doubt_->unexplained -= segments;
  const bool is_of_probe = tail_probe_ && tail_probe_->end == duplicate.end;
  if (is_of_probe || board_.acknowledged() < patience_.raised_until) return;
  patience_ = {std::min(patience_.quarters + 1, 255), 16, board_.sent()};
}

// If only one copy of the probed segment has arrived, the probe has mended a loss that nothing else will
// show.
void Recovery::judge_tail_probe(const Feedback& feedback, bool advances) {
  const bool has_both = feedback.duplicate || (!advances && !feedback.has_data && feedback.sacks.empty());
  if (tail_probe_->repeats && !has_both) {
    if (feedback.in_order == tail_probe_->end) return;
    control_->begin_reduction();
    control_->end_reduction();
    doubt_.reset();
  }
  tail_probe_.reset();
}

bool Recovery::was_needless(const Feedback& feedback, bool advances) const {
  if (!doubt_ || !doubt_->first_timestamp) return false;
  if (doubt_->unexplained <= 0) return true;
  const bool answers_first_copy = advances && feedback.echoed_timestamp &&
                                  distance(*feedback.echoed_timestamp, *doubt_->first_timestamp) > 0;
  return answers_first_copy &&
         (phase_ == Phase::loss || (phase_ == Phase::recovery && board_.repeated() == 0));
}

// On a path that has never reordered, three later segments are proof enough of a loss.
std::uint32_t Recovery::detect_losses(Instant now) {
  constexpr std::uint32_t kDuplicateThreshold = 3;
  const bool has_reordered = board_.reorderings() > 0 || patience_.quarters > 1;
  const bool is_sure =
      !has_reordered && (phase_ >= Phase::recovery || board_.sacked() >= kDuplicateThreshold);
  const Duration allowance = std::min(context_.rtt.least() / 4 * patience_.quarters, context_.rtt.smoothed());
  const auto [segments, look_again] = board_.detect_losses(now, is_sure ? 0s : allowance);
  // Linux's timers count in ticks, and this one has two added.
  reordering_deadline_ = later(look_again, 8ms);
  if (phase_ < Phase::recovery && board_.to_repeat() > 0) enter(Phase::recovery);
  return segments;
}

void Recovery::enter(Phase phase) {
  if (phase_ != Phase::reduction) {
    control_->begin_reduction();
    doubt_ = Doubt{board_.acknowledged()};
    has_reduced_ = true;
  }
  phase_ = phase;
  until_ = board_.sent();
  tail_probe_.reset();
}

void Recovery::on_reordering_timeout(Instant now) {
  const Phase before = phase_;
  detect_losses(now);
  if (phase_ != before) control_->on_late_loss();
}

void Recovery::on_timeout(Instant now, bool is_first) {
  board_.mark_lost_by_timeout(now);
  const bool is_new =
      phase_ < Phase::reduction || board_.acknowledged() >= until_ || (phase_ == Phase::loss && is_first);
  control_->on_timeout(is_new);
  if (phase_ < Phase::reduction) doubt_ = Doubt{board_.acknowledged()};
  has_reduced_ = true;
  phase_ = Phase::loss;
  until_ = board_.sent();
  tail_probe_.reset();
  reordering_deadline_ = kNever;
}

void Recovery::note_repetition(std::uint32_t segments, Instant now) {
  if (!doubt_) return;
  if (!doubt_->first_timestamp) doubt_->first_timestamp = timestamp_at(now);
  doubt_->unexplained += segments;
}

}  // namespace vgrid::tcp
