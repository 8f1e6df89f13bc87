#include "core/event_queue.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace vgrid {

EventQueue::Handle EventQueue::schedule(Instant time, Owner owner, Action action) {
  return insert(next_key(time, owner_), owner, std::move(action));
}

EventQueue::Key EventQueue::next_key(Instant time, Owner maker) {
  if (index(maker) >= made_.size()) made_.resize(index(maker) + 1);
  return {std::max(time, now_), maker, made_[index(maker)]++};
}

EventQueue::Handle EventQueue::insert(const Key& key, Owner owner, Action action) {
  if (key.time < now_)
    throw std::logic_error("an event came too late for its time, which is a fault in vgrid");
  if (unused_.empty()) {
    unused_.push_back(next_id<Handle>(events_));
    events_.emplace_back();
  }
  const Handle handle = unused_.back();
  unused_.pop_back();
  events_[index(handle)] = {owner, std::move(action)};
  heap_.emplace_back();
  settle(heap_.size() - 1, {key, handle});
  return handle;
}

void EventQueue::cancel(Handle handle) {
  // To destroy the action may cancel other events, so that comes last.
  const Event event = std::exchange(events_[index(handle)], {});
  unused_.push_back(handle);
  const Entry last = heap_.back();
  heap_.pop_back();
  if (event.place < heap_.size()) settle(event.place, last);
}

void EventQueue::put(std::size_t place, const Entry& entry) {
  heap_[place] = entry;
  events_[index(entry.handle)].place = place;
}

void EventQueue::settle(std::size_t place, const Entry& entry) {
  for (; place > 0 && entry.key < heap_[(place - 1) / 2].key; place = (place - 1) / 2)
    put(place, heap_[(place - 1) / 2]);
  for (std::size_t child = 2 * place + 1; child < heap_.size(); child = 2 * place + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1].key < heap_[child].key) ++child;
    if (entry.key < heap_[child].key) break;
    put(std::exchange(place, child), heap_[child]);
  }
  put(place, entry);
}

void EventQueue::run_next() {
  const auto [key, handle] = heap_.front();
  now_ = key.time;
  owner_ = events_[index(handle)].owner;
  const Action action = std::exchange(events_[index(handle)].action, nullptr);
  cancel(handle);
  action();
  owner_ = Owner::coordinator;
}

void EventQueue::skip_to(Instant time) { now_ = std::clamp(time, now_, next_time()); }

void Timer::set(Instant time, EventQueue::Action action) {
  cancel();
  if (time == kNever) return;
  action_ = std::move(action);
  queue_.timers_set_ += weight_;
  time_ = std::max(time, queue_.now());
  handle_ = queue_.schedule(time, owner_, [this] {
    time_ = kNever;
    queue_.timers_set_ -= weight_;
    // The action may set or destroy this timer.
    std::exchange(action_, nullptr)();
  });
}

void Timer::cancel() {
  if (!pending()) return;
  time_ = kNever;
  queue_.cancel(handle_);
  queue_.timers_set_ -= weight_;
}

}  // namespace vgrid
