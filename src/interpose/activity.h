// What a process, or all processes of a job, spend their time on.
//
// They compute while any of their threads does, for the share of a core that it gets, and wait for a core for
// the rest. Otherwise they wait for the disk if a thread does, or else for the network if one does.
#pragma once

#include "core/series.h"

namespace vgrid {

enum class Doing { nothing, computing, disk, network };

class Activity {
 public:
  /// `share` is the host's `share_so_far` at that time.
  struct Moment {
    Instant time;
    Duration share;
  };

  Activity(Instant start, std::size_t most_spans) : series_(start, most_spans) {}
  void change(Doing from, Doing to, const Moment& now);
  Spans spans(const Moment& now) const;

 private:
  void catch_up(const Moment& now);

  Series series_;
  /// By what they do.
  std::array<int, 4> threads_{};
  Duration share_{};
};

}  // namespace vgrid
