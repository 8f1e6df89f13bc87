// Up to four quantities over virtual time, in bounded space.
//
// Time is cut into bins, each with the quantities' means. Bins in which all are zero take no space, and
// neighbours that are alike become one span. Where there are too many spans all the same, the bins double in
// width. So detail is lost on a long run, but never a total.
#pragma once

#include <array>
#include <vector>

#include "core/units.h"

namespace vgrid {

class Series {
 public:
  using Levels = std::array<double, 4>;
  struct Span {
    Instant start;
    Instant end;
    Levels means;
  };

  /// With a `most_spans` of zero, it records nothing.
  Series(Instant origin, std::size_t most_spans)
      : origin_(origin), most_spans_(most_spans), bin_start_(origin), position_(origin) {}

  Instant position() const { return position_; }
  /// The quantities have had these means from `position()` to `until`.
  void extend(Instant until, const Levels& means) {
    if (most_spans_ > 0 && until > position_) advance(until, means);
  }
  /// Something has happened `amount` times at `position()`. Its mean is a rate per second.
  void count(std::size_t quantity, double amount) { sums_[quantity] += amount * 1e9; }
  /// In order of time.
  std::vector<Span> spans() const;

 private:
  void advance(Instant until, const Levels& means);
  void fill(Instant until, const Levels& means);
  void coarsen();

  Instant origin_;
  std::size_t most_spans_;
  Duration width_ = 10us;
  std::vector<Span> spans_;
  Instant bin_start_;
  Instant position_;
  /// Over the open bin, in units times nanoseconds.
  Levels sums_{};
};

using Spans = std::vector<Series::Span>;

/// Each quantity times its seconds, summed.
Series::Levels totals(const Spans& spans);
/// The sums of what several series have at each time.
Spans sum_of(const std::vector<const Spans*>& parts, std::size_t most_spans);
/// The same with the highest of each quantity.
Spans highest_of(const std::vector<const Spans*>& parts, std::size_t most_spans);

}  // namespace vgrid
