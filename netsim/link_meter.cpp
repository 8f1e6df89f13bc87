#include "netsim/link_meter.h"

#include <algorithm>

namespace vgrid {

void LinkMeter::set_link(BitRate bandwidth, BitRate background, Bytes queue_size) {
  catch_up();
  background_bits_ = 8 * background_bytes();
  set_at_ = events_.now();
  bandwidth_ = static_cast<double>(bandwidth.per_second);
  background_ = static_cast<double>(background.per_second);
  queue_size_ = static_cast<double>(queue_size.count);
}

void LinkMeter::add_rate(double bits_per_second) {
  catch_up();
  // Rates that cancel leave a trace of rounding.
  rate_ = rate_ + bits_per_second < 1e-3 ? 0 : rate_ + bits_per_second;
}

void LinkMeter::add_queued(double bytes) {
  catch_up();
  queued_ += bytes;
}

void LinkMeter::add_sending(BitRate rate, Duration time) {
  catch_up();
  sending_rate_ = static_cast<double>(rate.per_second);
  sending_until_ = later(std::max(sending_until_, events_.now()), time);
}

void LinkMeter::add_drops(double packets) {
  catch_up();
  series_.count(quantity::drops, packets);
}

void LinkMeter::catch_up() {
  const Instant now = events_.now();
  if (series_.position() == now) return;
  if (series_.position() < sending_until_)
    series_.extend(std::min(sending_until_, now), levels(rate_ + sending_rate_));
  series_.extend(now, levels(rate_));
}

Series::Levels LinkMeter::levels(double rate) const {
  Series::Levels levels{};
  levels[quantity::bits_per_second] = rate + background_;
  levels[quantity::use] = (rate + background_) / bandwidth_;
  levels[quantity::queue_bytes] = std::min(queued_, queue_size_);
  return levels;
}

Spans LinkMeter::spans() const {
  LinkMeter copy = *this;
  copy.catch_up();
  return copy.series_.spans();
}

}  // namespace vgrid
