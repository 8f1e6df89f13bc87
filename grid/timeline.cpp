#include "grid/timeline.h"

namespace vgrid {

Timeline::Timeline(const Script& script) : script_(script) {
  for (std::size_t i = 0; i < script.events.size(); ++i)
    due_.push({script.events[i].at, Due::Source::event, i});
  for (std::size_t i = 0; i < script.traffic.size(); ++i) {
    const Traffic& traffic = script.traffic[i];
    due_.push({traffic.at, Due::Source::traffic, i});
    if (traffic.until != kNever) due_.push({traffic.until, Due::Source::traffic, i, 1});
  }
  first_times_ = due_.size();
  for (std::size_t i = 0; i < script.traces.size(); ++i) {
    due_.push({Instant(script.traces[i].points[0].at), Due::Source::trace, i});
    first_times_ += script.traces[i].points.size();
  }
}

Timeline::Step Timeline::take() {
  const Due due = due_.top();
  due_.pop();
  if (due.source == Due::Source::trace) return take_point(due);
  --first_times_;
  if (due.source == Due::Source::traffic)
    return {.traffic = &script_.traffic[due.item], .begins = due.count == 0};
  const Event& event = script_.events[due.item];
  if (!event.targets.sites.empty()) return {.targets = &event.targets, .edge = &event.edge};
  return {&event.targets, event.signal ? nullptr : &event.change, event.signal ? &*event.signal : nullptr};
}

Timeline::Step Timeline::take_point(const Due& due) {
  const Trace& trace = script_.traces[due.item];
  const std::size_t size = trace.points.size();
  if (due.count < size) --first_times_;
  const Trace::Point& point = trace.points[due.count % size];
  const std::size_t next = (due.count + 1) % size;
  if (next > 0 || trace.period) {
    const Duration gap = trace.points[next].at - point.at + (next == 0 ? *trace.period : 0s);
    due_.push({later(due.at, gap), due.source, due.item, due.count + 1});
  }
  return {&trace.targets, &point.change};
}

}  // namespace vgrid
