// Notices a fault of vgrid's own in which events keep each other going at one instant.
#pragma once

#include "core/units.h"

namespace vgrid {

class Watchdog {
 public:
  static constexpr Duration kPatience = 10s;

  struct Sample {
    Instant now;
    /// Counts what shows that guests get on, though the time stays the same.
    std::uint64_t progress;
    std::uint64_t events;
    Duration real_time;
  };

  /// Few events in a long time are no fault: one turn, or a wait for another worker, may take any time.
  bool sees_livelock(const Sample& sample) {
    constexpr std::uint64_t kManyEvents = 50'000;
    if (sample.now != since_.now || sample.progress != since_.progress) since_ = sample;
    return sample.events - since_.events >= kManyEvents && sample.real_time - since_.real_time >= kPatience;
  }

 private:
  Sample since_{};
};

}  // namespace vgrid
