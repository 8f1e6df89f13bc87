#include "netsim/host/shaper.h"

namespace vgrid {

std::vector<Instant> Shaper::admit(const Shaping& shaping, Bytes packet, Instant now) {
  for (; !waiting_.empty() && waiting_.top().first <= now; waiting_.pop())
    waiting_bytes_ -= waiting_.top().second;
  const Bytes frame{packet.count + kEthernetHeader};
  std::vector<Instant> departures;
  const auto add = [&](Instant departure) {
    waiting_.emplace(departures.emplace_back(departure), frame.count);
    waiting_bytes_ += frame.count;
    last_leaves_ = std::max(last_leaves_, departure);
  };
  if (shaping.bucket) {
    if (const auto departure = pass(*shaping.bucket, frame, now)) add(*departure);
    return departures;
  }
  const Shaping::Netem& netem = shaping.netem.value();
  int copies = random_.fraction() < netem.duplication ? 2 : 1;
  if (random_.fraction() < netem.loss) --copies;
  for (; copies > 0 && waiting_.size() < netem.most_packets; --copies) add(pass(netem, frame, now));
  return departures;
}

std::optional<Instant> Shaper::pass(const Shaping::Bucket& bucket, Bytes frame, Instant now) {
  if (frame > bucket.burst || waiting_bytes_ + frame.count > bucket.limit.count) return std::nullopt;
  full_at_ = later(std::max(full_at_, now), bucket.rate.time_for(frame));
  return std::max(now, full_at_ - bucket.rate.time_for(bucket.burst));
}

// With a rate, a frame is delayed and then waits for the one before it, so none overtakes.
Instant Shaper::pass(const Shaping::Netem& netem, Bytes frame, Instant now) {
  if (random_.fraction() < netem.reordering) return now;
  const Instant delayed = later(now, std::max(draw_delay(netem), 0ns));
  return netem.rate ? later(std::max(delayed, last_leaves_), netem.rate->time_for(frame)) : delayed;
}

Duration Shaper::draw_delay(const Shaping::Netem& netem) {
  constexpr double kTableUnit = 8192;
  const std::vector<std::int16_t>& table = netem.distribution;
  const double factor =
      table.empty() ? 2 * random_.fraction() - 1 : table[random_.next() % table.size()] / kTableUnit;
  return netem.delay + scaled(netem.jitter, factor);
}

}  // namespace vgrid
