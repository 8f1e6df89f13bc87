// Records what this worker puts on one direction of a link.
#pragma once

#include "core/event_queue.h"
#include "core/measurements.h"

namespace vgrid {

class LinkMeter {
 public:
  LinkMeter(const EventQueue& events, std::size_t most_spans)
      : events_(events), series_(Instant{}, most_spans) {}

  /// `background` is the part of the bandwidth that `traffic` takes.
  void set_link(BitRate bandwidth, BitRate background, Bytes queue_size);
  /// These two go up and down. Bits count as on the wire.
  void add_rate(double bits_per_second);
  void add_queued(double bytes);
  /// The link is busy for this much longer.
  void add_sending(BitRate rate, Duration time);
  void add_drops(double packets);

  Spans spans() const;
  double background_bytes() const {
    return (background_bits_ + background_ * to_seconds(events_.now() - set_at_)) / 8;
  }

 private:
  Series::Levels levels(double rate) const;
  void catch_up();

  const EventQueue& events_;
  Series series_;
  double bandwidth_ = 1;
  double background_ = 0;
  /// What that had come to when it was last set.
  double background_bits_ = 0;
  Instant set_at_{};
  double queue_size_ = 0;
  double rate_ = 0;
  double sending_rate_ = 0;
  Instant sending_until_{};
  double queued_ = 0;
};

}  // namespace vgrid
