#include "interpose/sched/random_schedule.h"

namespace vgrid {

void RandomSchedule::note_runnable(Thread& thread) {
  if (!thread.random.priority) thread.random.priority = priorities_.draw();
  runnable_[*thread.random.priority] = thread.weak_from_this();
}

Thread* RandomSchedule::highest() {
  for (; !runnable_.empty(); runnable_.erase(runnable_.begin())) {
    const auto thread = runnable_.begin()->second.lock();
    if (thread && thread->state == Thread::State::computing) return thread.get();
  }
  return nullptr;
}

std::optional<Instant> RandomSchedule::hold(Thread& thread) {
  // A thread that only computes, or polls, must not stop the others for good.
  constexpr Duration kLongestHold = 2ms;
  auto& [priority, held_until, has_paused] = thread.random;
  note_runnable(thread);
  if (!held_until && !std::exchange(has_paused, false)) {
    if (const auto drop = priorities_.step()) {
      runnable_.erase(*std::exchange(priority, drop->priority));
      has_paused = drop->pause > 0s;
      if (has_paused) return host_.now() + drop->pause;
      note_runnable(thread);
    }
  }
  if (!held_until) held_until = host_.now() + kLongestHold;
  if (highest() == &thread || host_.now() >= *held_until) held_until.reset();
  return held_until;
}

Thread* RandomSchedule::to_release() {
  Thread* thread = highest();
  return thread && thread->random.held_until && thread->timer.time() > host_.now() ? thread : nullptr;
}

}  // namespace vgrid
