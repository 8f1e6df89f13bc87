// What a process, or all processes of a job, spend their time on.
//
// They compute while any of their threads does, for the mean share of a core that those get, and wait for a
// core for the rest. Otherwise they wait for the disk if a thread does, or else for the network if one does.
#pragma once

#include <memory>

#include "core/series.h"
#include "interpose/cpu/share_counter.h"

namespace vgrid {

enum class Doing { nothing, computing, disk, network };

class Activity {
 public:
  /// What one thread does.
  struct State {
    Doing doing = Doing::nothing;
    /// Set only while it computes.
    std::shared_ptr<const ShareCounter> counter;
  };

  Activity(Instant start, std::size_t most_spans) : series_(start, most_spans) {}
  void change(const State& from, const State& to, Instant now);
  Spans spans(Instant now) const;

 private:
  /// The threads that compute at the rate of one counter.
  struct Computing {
    std::shared_ptr<const ShareCounter> counter;
    int threads;
    long double share_seen;
  };

  void catch_up(Instant now);

  Series series_;
  /// By what they do.
  std::array<int, 4> threads_{};
  std::vector<Computing> computing_;
};

}  // namespace vgrid
