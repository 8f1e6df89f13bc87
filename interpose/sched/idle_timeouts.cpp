#include "interpose/sched/idle_timeouts.h"

#include <bit>
#include <cmath>

#include "interpose/sched/guest_environment.h"

namespace vgrid::busywait {

bool IdleTimeouts::has_timed_out(const Call& call, const Outcome& outcome) {
  return call.has_slept && call.expired() && !call.files().empty() && was_idle(call, outcome);
}

bool IdleTimeouts::is_worth_search(Thread& thread) {
  // Most such loops do have something to do, so failed searches come ever more seldom.
  return std::has_single_bit(++thread.busy_wait.timeouts_since_proof);
}

void IdleTimeouts::search(Thread& thread, const Subject& subject) const {
  constexpr int kSteps = 4096;
  auto loop = find_loop(subject, {kSteps, 1us});
  if (!loop || loop->period().calls != 1 || !loop->period().variables.empty() || loop->period().naps == 0s)
    return;
  thread.busy_wait.idle_timeout = {Duration(std::llround(loop->length())), changes_};
  thread.busy_wait.timeouts_since_proof = 0;
}

bool IdleTimeouts::put_off(Thread& thread) {
  const auto& proof = thread.busy_wait.idle_timeout;
  if (!proof || proof->changes != changes_ || thread.also != Wait::Also::nothing) return false;
  threads_[thread.wait_number] = &thread;
  return true;
}

void IdleTimeouts::forget(Thread& thread, Instant now) {
  if (threads_.erase(thread.wait_number) == 0) return;
  const Duration iteration = thread.busy_wait.idle_timeout->iteration;
  if (thread.call()->deadline() <= now)
    thread.call()->postpone(((now - thread.call()->deadline()) / iteration + 1) * iteration);
}

std::vector<Thread*> IdleTimeouts::resume_all(Instant now) {
  ++changes_;
  std::vector<Thread*> resumed;
  while (!threads_.empty()) forget(*resumed.emplace_back(threads_.begin()->second), now);
  return resumed;
}

}  // namespace vgrid::busywait
