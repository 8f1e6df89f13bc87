#include "core/event_queue.h"

#include <algorithm>
#include <utility>

namespace vgrid {

EventQueue::Key EventQueue::schedule(Instant time, Owner owner, Action action) {
  if (index(owner_) >= made_.size()) made_.resize(index(owner_) + 1);
  const Key key{std::max(time, now_), owner_, made_[index(owner_)]++};
  events_.emplace(key, Event{owner, std::move(action)});
  return key;
}

void EventQueue::run_next() {
  const auto event = events_.extract(events_.begin());
  now_ = event.key().time;
  owner_ = event.mapped().owner;
  event.mapped().action();
  owner_ = Owner::coordinator;
}

void EventQueue::skip_to(Instant time) { now_ = std::clamp(time, now_, next_time()); }

void Timer::set(Instant time, EventQueue::Action action) {
  cancel();
  if (time == kNever) return;
  action_ = std::move(action);
  queue_.timers_set_ += weight_;
  key_ = queue_.schedule(time, owner_, [this] {
    key_ = {};
    queue_.timers_set_ -= weight_;
    // The action may set or destroy this timer.
    std::exchange(action_, nullptr)();
  });
}

void Timer::cancel() {
  if (!pending()) return;
  queue_.cancel(std::exchange(key_, {}));
  queue_.timers_set_ -= weight_;
}

}  // namespace vgrid
