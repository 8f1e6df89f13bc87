#include "core/series.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace vgrid {
namespace {

using Levels = Series::Levels;

Levels times(Levels levels, double factor) {
  for (double& level : levels) level *= factor;
  return levels;
}

void add_to(Levels& sums, const Levels& levels, double factor) {
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += levels[i] * factor;
}

bool are_alike(const Levels& first, const Levels& second) {
  constexpr double kTolerance = 0.002;
  return std::ranges::equal(
      first, second, [](double a, double b) { return std::abs(a - b) <= kTolerance * std::max(a, b); });
}

void append(Spans& spans, const Series::Span& span) {
  if (span.means == Levels{}) return;
  if (spans.empty() || spans.back().end != span.start || !are_alike(spans.back().means, span.means)) {
    spans.push_back(span);
    return;
  }
  Series::Span& last = spans.back();
  const double weight = to_seconds(span.end - span.start) / to_seconds(span.end - last.start);
  for (std::size_t i = 0; i < last.means.size(); ++i)
    last.means[i] += (span.means[i] - last.means[i]) * weight;
  last.end = span.end;
}

template <class Join>
Spans joined(const std::vector<const Spans*>& parts, std::size_t most_spans, Join join) {
  if (parts.size() == 1) return *parts[0];
  std::set<Instant> edges;
  for (const Spans* part : parts) {
    for (const Series::Span& span : *part) edges.insert({span.start, span.end});
  }
  Series whole(Instant{}, most_spans);
  for (const Instant edge : edges) {
    Levels levels{};
    for (const Spans* part : parts) {
      const auto span = std::ranges::lower_bound(*part, edge, {}, &Series::Span::end);
      if (span != part->end() && span->start < edge)
        std::ranges::transform(levels, span->means, levels.begin(), join);
    }
    whole.extend(edge, levels);
  }
  return whole.spans();
}

}  // namespace

void Series::advance(Instant until, const Levels& means) {
  if (until - bin_start_ < width_) {
    add_to(sums_, means, static_cast<double>((until - std::exchange(position_, until)).count()));
    return;
  }
  fill(until, means);
  while (spans_.size() >= most_spans_ && spans_.size() > 1) coarsen();
}

void Series::fill(Instant until, const Levels& means) {
  while (position_ < until) {
    if (position_ == bin_start_ && until - position_ >= width_ && sums_ == Levels{}) {
      const Instant end = until - (until - position_) % width_;
      append(spans_, {position_, end, means});
      bin_start_ = position_ = end;
      continue;
    }
    const Instant end = std::min(until, later(bin_start_, width_));
    add_to(sums_, means, static_cast<double>((end - position_).count()));
    position_ = end;
    if (end - bin_start_ < width_) return;
    append(spans_, {bin_start_, end, times(sums_, 1 / static_cast<double>(width_.count()))});
    sums_ = {};
    bin_start_ = end;
  }
}

void Series::coarsen() {
  Series coarse(origin_, most_spans_);
  coarse.width_ = 2 * width_;
  for (const Span& span : spans_) {
    coarse.fill(span.start, {});
    coarse.fill(span.end, span.means);
  }
  // The open bin lies within the new one.
  coarse.fill(position_, {});
  add_to(coarse.sums_, sums_, 1);
  *this = std::move(coarse);
}

Spans Series::spans() const {
  if (most_spans_ == 0) return {};
  Spans all = spans_;
  const Duration open = std::max(position_ - bin_start_, 1ns);
  append(all, {bin_start_, bin_start_ + open, times(sums_, 1 / static_cast<double>(open.count()))});
  return all;
}

Levels totals(const Spans& spans) {
  Levels sums{};
  for (const Series::Span& span : spans) add_to(sums, span.means, to_seconds(span.end - span.start));
  return sums;
}

Spans sum_of(const std::vector<const Spans*>& parts, std::size_t most_spans) {
  return joined(parts, most_spans, std::plus());
}

Spans highest_of(const std::vector<const Spans*>& parts, std::size_t most_spans) {
  return joined(parts, most_spans, std::ranges::max);
}

}  // namespace vgrid
