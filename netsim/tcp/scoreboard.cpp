#include "netsim/tcp/scoreboard.h"

namespace vgrid::tcp {

/// What one acknowledgement has been found to cover, so far.
struct Scoreboard::Arrivals {
  Instant now;
  Duration least_round_trip;
  Offset highest_before;
  Receipt receipt;
  bool has_repeated = false;
  SendOrder newest{Instant::min(), 0};
  DeliveryRate::Snapshot state_at_newest;
};

std::uint32_t Scoreboard::segments_in(const Bursts::value_type& burst) const {
  const std::size_t size = std::min(burst.first, fin_) - burst.second.start;
  return size == 0 ? 1 : (size - 1) / burst.second.segment_size + 1;
}

void Scoreboard::enter(Bursts::iterator burst) {
  const std::uint32_t segments = segments_in(*burst);
  if (burst->second.is_lost) {
    lost_.insert(burst->first);
    to_repeat_ += segments;
    return;
  }
  flying_.emplace(burst->second.sent_at, burst->first);
  in_flight_ += segments;
  if (burst->second.was_repeated) repeated_ += segments;
}

void Scoreboard::withdraw(Bursts::iterator burst) {
  const std::uint32_t segments = segments_in(*burst);
  if (burst->second.is_lost) {
    lost_.erase(burst->first);
    to_repeat_ -= segments;
    return;
  }
  flying_.erase({burst->second.sent_at, burst->first});
  in_flight_ -= segments;
  if (burst->second.was_repeated) repeated_ -= segments;
}

Scoreboard::Bursts::iterator Scoreboard::split(Bursts::iterator burst, Offset at) {
  withdraw(burst);
  const auto front = bursts_.emplace_hint(burst, at, burst->second);
  burst->second.start = at;
  enter(front);
  enter(burst);
  return front;
}

void Scoreboard::add(std::size_t size, bool has_fin, std::uint32_t segment_size, Instant now) {
  const Burst burst{sent_, segment_size, now, delivery_.on_sent(now, empty())};
  sent_ += size;
  if (has_fin) fin_ = sent_++;
  enter(bursts_.emplace_hint(bursts_.end(), sent_, burst));
}

Scoreboard::Receipt Scoreboard::acknowledge(Offset in_order, std::span<const Range> sacks, Instant now,
                                            Duration least_round_trip) {
  Arrivals arrivals{now, least_round_trip, highest_arrival_, {.advances = in_order > acknowledged_}};
  Receipt& receipt = arrivals.receipt;
  const Offset before = std::exchange(acknowledged_, std::max(acknowledged_, in_order));
  take_range({before, acknowledged_}, arrivals);
  // What lay behind a repeated segment has waited for it.
  if (arrivals.has_repeated) receipt.longest_round_trip = receipt.shortest_round_trip = std::nullopt;
  for (; !sacked_.empty() && sacked_.begin()->first <= acknowledged_; sacked_.erase(sacked_.begin()))
    sacked_segments_ -= segments_in(*sacked_.begin());
  for (const Range& range : sacks) take_range(range, arrivals);
  if (receipt.delivered > 0) {
    receipt.rate = delivery_.on_delivered(receipt.delivered, arrivals.state_at_newest, arrivals.newest.first,
                                          now, least_round_trip);
  }
  return receipt;
}

void Scoreboard::take_range(Range range, Arrivals& arrivals) {
  if (range.start >= range.end) return;
  for (auto burst = bursts_.upper_bound(range.start);
       burst != bursts_.end() && burst->second.start < range.end;) {
    if (burst->second.start < range.start) split(burst, range.start);
    if (burst->first > range.end) burst = split(burst, range.end);
    note_arrival(*burst, arrivals);
    withdraw(burst);
    if (burst->first <= acknowledged_) {
      burst = bursts_.erase(burst);
    } else {
      sacked_segments_ += segments_in(*burst);
      sacked_.insert(bursts_.extract(burst++));
    }
  }
}

void Scoreboard::note_arrival(const Bursts::value_type& burst, Arrivals& arrivals) {
  const auto& [end, state] = burst;
  const SendOrder order{state.sent_at, end};
  const Duration round_trip = arrivals.now - state.sent_at;
  Receipt& receipt = arrivals.receipt;
  receipt.delivered += segments_in(burst);
  highest_arrival_ = std::max(highest_arrival_, end);
  if (order > arrivals.newest) {
    arrivals.newest = order;
    arrivals.state_at_newest = state.delivery;
  }
  if (state.was_repeated) {
    arrivals.has_repeated = true;
    // So soon, it can only be the earlier copy that has arrived.
    if (round_trip < arrivals.least_round_trip) return;
  } else {
    if (end <= arrivals.highest_before) ++reorderings_;
    receipt.longest_round_trip = std::max(receipt.longest_round_trip.value_or(round_trip), round_trip);
    receipt.shortest_round_trip = std::min(receipt.shortest_round_trip.value_or(round_trip), round_trip);
  }
  if (order < newest_arrival_) return;
  newest_arrival_ = order;
  newest_round_trip_ = round_trip;
}

std::uint32_t Scoreboard::mark_lost(Bursts::iterator burst) {
  if (burst->second.is_lost) return 0;
  withdraw(burst);
  burst->second.is_lost = true;
  enter(burst);
  return segments_in(*burst);
}

Scoreboard::Losses Scoreboard::detect_losses(Instant now, Duration allowance) {
  Losses losses;
  while (!flying_.empty() && *flying_.begin() < newest_arrival_) {
    const auto [sent_at, end] = *flying_.begin();
    if (sent_at + newest_round_trip_ + allowance > now) {
      losses.look_again =
          std::prev(flying_.lower_bound(newest_arrival_))->first + newest_round_trip_ + allowance;
      break;
    }
    losses.segments += mark_lost(bursts_.find(end));
  }
  return losses;
}

std::uint32_t Scoreboard::mark_lost_by_timeout(Instant now) {
  // A peer that is short of memory may throw away what it has selectively acknowledged (RFC 2018).
  if (!sacked_.empty() && sacked_.begin()->second.start <= acknowledged_) {
    sacked_.begin()->second.start = acknowledged_;
    sacked_segments_ = 0;
    while (!sacked_.empty()) enter(bursts_.insert(sacked_.extract(sacked_.begin())).position);
  }
  std::uint32_t segments = mark_lost(bursts_.begin());
  while (!flying_.empty() && flying_.begin()->first + newest_round_trip_ <= now)
    segments += mark_lost(bursts_.find(flying_.begin()->second));
  return segments;
}

void Scoreboard::forget_losses() {
  while (!lost_.empty()) {
    const auto burst = bursts_.find(*lost_.begin());
    withdraw(burst);
    burst->second.is_lost = false;
    enter(burst);
  }
}

Scoreboard::Repetition Scoreboard::repeat_lost(std::uint32_t most, Instant now) {
  const auto burst = bursts_.find(*lost_.begin());
  const Offset limit = burst->second.start + std::uint64_t{most} * burst->second.segment_size;
  return repeat(segments_in(*burst) > most ? split(burst, limit) : burst, now);
}

std::optional<Scoreboard::Repetition> Scoreboard::repeat_last(Instant now) {
  if (bursts_.empty()) return std::nullopt;
  const auto burst = std::prev(bursts_.end());
  if (const std::uint64_t others = segments_in(*burst) - 1; others > 0)
    split(burst, burst->second.start + others * burst->second.segment_size);
  return repeat(burst, now);
}

Scoreboard::Repetition Scoreboard::repeat(Bursts::iterator burst, Instant now) {
  withdraw(burst);
  Burst& state = burst->second;
  state = {state.start, state.segment_size, now, delivery_.on_sent(now, false), false, true};
  enter(burst);
  return {{state.start, burst->first}, state.segment_size, segments_in(*burst)};
}

}  // namespace vgrid::tcp
