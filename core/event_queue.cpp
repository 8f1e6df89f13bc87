#include "core/event_queue.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace vgrid {

EventQueue::Key EventQueue::schedule(Instant time, Owner owner, Action action) {
  const Key key = next_key(time, owner_);
  insert(key, owner, std::move(action));
  return key;
}

EventQueue::Key EventQueue::next_key(Instant time, Owner maker) {
  if (index(maker) >= made_.size()) made_.resize(index(maker) + 1);
  return {std::max(time, now_), maker, made_[index(maker)]++};
}

void EventQueue::insert(const Key& key, Owner owner, Action action) {
  if (key.time < now_)
    throw std::logic_error("an event came too late for its time, which is a fault in vgrid");
  events_.emplace(key, Event{owner, std::move(action)});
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
