#include "grid/timeline.h"

#include <algorithm>

namespace vgrid {

Timeline::Timeline(const Experiment& experiment, const Script& script)
    : script_(script),
      seed_(experiment.seed),
      control_delay_(experiment.time.control_delay),
      passing_changes_(experiment.grid) {
  for (std::size_t i = 0; i < script.traffic.size(); ++i) {
    const Traffic& traffic = script.traffic[i];
    due_.push({traffic.at, Due::Source::traffic, i});
    if (traffic.until != kNever) due_.push({traffic.until, Due::Source::traffic, i, 1});
  }
  first_times_ = due_.size();
  for (const Event& event : script.events) plan(event, Instant{});
  for (std::size_t i = 0; i < script.traces.size(); ++i) {
    due_.push({Instant(script.traces[i].points[0].at), Due::Source::trace, i});
    first_times_ += script.traces[i].points.size();
  }
}

void Timeline::plan(Event event, Instant origin) {
  Plan& added = plans_.emplace_back(Plan{std::move(event), std::nullopt, origin});
  added.occurrences.emplace(added.event, seed_, plans_.size());
  added.awaited = added.event.after.size();
  if (added.awaited == 0) plan_next(plans_.size() - 1, 0);
}

void Timeline::plan_next(std::size_t item, std::size_t count) {
  const Plan& plan = plans_[item];
  const Duration least = plan.event.after.empty() ? 0s : control_delay_;
  const Instant time = later(plan.origin, std::max(plan.occurrences->next_time().time_since_epoch(), least));
  if (time == kNever) return;
  due_.push({time, Due::Source::event, item, count});
  first_times_ += count == 0 || plan.event.until != kNever;
}

void Timeline::meet(std::size_t task, Instant at) {
  for (std::size_t item = 0; item < script_.events.size(); ++item) {
    Plan& plan = plans_[item];
    if (std::ranges::count(plan.event.after, task) == 0) continue;
    plan.origin = std::max(plan.origin, at);
    if (--plan.awaited == 0) plan_next(item, 0);
  }
}

void Timeline::add(Event event, Instant now) { plan(std::move(event), now); }

Timeline::Step Timeline::take() {
  if (!undoing_.empty()) return take_undoing();
  const Due due = due_.top();
  due_.pop();
  now_ = due.at;
  if (due.source == Due::Source::trace) return take_point(due);
  if (due.source == Due::Source::traffic) {
    --first_times_;
    return {.traffic = &script_.traffic[due.item], .begins = due.count == 0};
  }
  first_times_ -= due.count == 0 || plans_[due.item].event.until != kNever;
  return due.source == Due::Source::event ? begin_event(due) : end_event(due);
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
  passing_changes_.set(trace.targets, point.change);
  return {&trace.targets, &point.change};
}

Timeline::Step Timeline::begin_event(const Due& due) {
  current_ = plans_[due.item].occurrences->take();
  plan_next(due.item, due.count + 1);
  current_.at = due.at;
  current_.after.clear();
  if (current_.lasts) {
    const Event& kept = passing_[{due.item, due.count}] = current_;
    passing_changes_.begin(kept.targets, kept.change);
    due_.push({later(due.at, *current_.lasts), Due::Source::end_of_event, due.item, due.count});
    first_times_ += due.count == 0 || plans_[due.item].event.until != kNever;
  } else {
    passing_changes_.set(current_.targets, current_.change);
    if (current_.partition) lasting_partition_ = current_.partition;
  }
  Step step{&current_.targets};
  if (current_.partition) {
    for (auto& [key, passing] : passing_) {
      if (current_.partition->groups.empty()) passing.partition.reset();
    }
    step = show_partitions();
  } else if (current_.action) {
    step.action = &*current_.action;
  } else if (current_.targets.sites.empty()) {
    step.change = &current_.change;
  } else {
    step.edge = &current_.edge;
  }
  step.event = &current_;
  return step;
}

Timeline::Step Timeline::end_event(const Due& due) {
  using Kind = TaskAction::Kind;
  const auto ended = passing_.extract({due.item, due.count});
  const Event& event = ended.mapped();
  std::ranges::move(passing_changes_.end(event.targets, event.change), std::back_inserter(undoing_));
  if (event.partition) return show_partitions();
  if (!event.action) return undoing_.empty() ? Step() : take_undoing();
  current_ = event;
  for (const auto& [key, other] : passing_) {
    if (!other.action || other.action->task != event.action->task || other.action->kind != event.action->kind)
      continue;
    std::erase_if(current_.targets.hosts, [&hosts = other.targets.hosts](HostId host) {
      return std::ranges::binary_search(hosts, host);
    });
  }
  current_.action->kind = event.action->kind == Kind::stop ? Kind::start : Kind::resume;
  return {.targets = &current_.targets, .action = &*current_.action};
}

Timeline::Step Timeline::take_undoing() {
  std::tie(current_.targets, current_.change) = std::move(undoing_.front());
  undoing_.pop_front();
  return {&current_.targets, &current_.change};
}

Timeline::Step Timeline::show_partitions() {
  partitions_.clear();
  if (lasting_partition_ && !lasting_partition_->groups.empty()) partitions_.push_back(*lasting_partition_);
  for (const auto& [key, passing] : passing_) {
    if (passing.partition) partitions_.push_back(*passing.partition);
  }
  return {.partitions = &partitions_};
}

}  // namespace vgrid
