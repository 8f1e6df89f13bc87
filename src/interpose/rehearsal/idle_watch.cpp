#include "interpose/rehearsal/idle_watch.h"

#include <algorithm>

#include "interpose/calls/polling.h"
#include "interpose/guest_host.h"
#include "interpose/rehearsal/stage.h"

namespace vgrid {

struct IdleWatch::Proof {
  /// Polls the descriptors, which `borrower` then has.
  bool holds_for(const rehearsal::Snapshot& now, Call& borrower, Duration current_nap) const {
    if (waiting.accumulates_time || now.position != start.position || current_nap != nap ||
        waiting.until < borrower.now() + rehearsal::kShortestGain)
      return false;
    for (std::size_t i = 0; i < now.values.size(); ++i) {
      if (waiting.steady_registers[i] && now.values[i] != start.values[i]) return false;
    }
    if (steady_memory.changed(borrower.memory())) return false;
    std::vector<pollfd> requests = waiting.polled;
    calls::poll_files(borrower, requests);
    return std::ranges::all_of(requests, [](const pollfd& request) { return request.revents == 0; });
  }

  rehearsal::Snapshot start;
  rehearsal::Waiting waiting;
  SpinInputs steady_memory;
  Duration nap;
};

bool IdleWatch::note_idle_call(Instant now, std::optional<Duration> nap) {
  constexpr int kMostCallsInRound = 16;
  if (idle_since_ == kNever) {
    idle_since_ = now;
    calls_ = naps_ = 0;
    calls_before_proof_ = std::min(calls_before_proof_, kCallsAtFirst);
  }
  calls_since_nap_ = nap ? 0 : calls_since_nap_ + 1;
  if (calls_since_nap_ > kMostCallsInRound || (nap && nap != nap_)) naps_ = 0;
  if (nap && naps_++ == 0) first_nap_end_ = now;
  nap_ = nap.value_or(nap_);
  // A loop with a nap is parked at the nap's end, once the length of its round is known.
  return ++calls_ >= calls_before_proof_ && (naps_ == 0 || (nap && naps_ > 2));
}

// This grows faster than the rehearsals do, so they take an ever smaller part of a loop that works.
int IdleWatch::readings_between_calls() const {
  constexpr int kMostReadings = 4096;
  const int calls =
      idle_since_ == kNever ? std::min(calls_before_proof_, kCallsAtFirst) : calls_before_proof_;
  return std::clamp(calls * calls / (2 * kCallsAtFirst), 2, kMostReadings);
}

std::optional<Idling> IdleWatch::prove(GuestHost& host, Thread& thread) {
  // A failure costs about as much as the calls before it, and doubles their number.
  constexpr int kStepsPerCall = 256;
  constexpr int kFewestSteps = 16384;
  constexpr int kFewestCalls = 4;
  constexpr int kMostCalls = 4096;
  const int steps =
      std::max({kStepsPerCall * calls_before_proof_, last_ ? 2 * last_->waiting.steps : 0, kFewestSteps});
  const bool naps = naps_ > 0 && nap_ > 0s;
  const Duration nap = naps ? nap_ : 0s;
  const Duration round = naps ? (host.now() - first_nap_end_) / (naps_ - 1) : 0s;
  calls_ = naps_ = 0;
  calls_before_proof_ = std::min(2 * calls_before_proof_, kMostCalls);
  // A loop that is parked off its core must be one that hardly uses it, and that no CPU timer counts on.
  if (naps && (round > 2 * nap || thread.process->timers.least_slack(true) != Duration::max()))
    return std::nullopt;

  auto borrower = std::make_unique<Call>(host, thread, Request());
  const GuestMemory memory = thread.tracee.memory();
  const rehearsal::Snapshot start(thread.tracee);
  if (!last_ || !last_->holds_for(start, *borrower, nap)) {
    // Looking further could pass the point at which a program's own 32-bit clock wraps.
    const Instant horizon = later(host.now(), std::clamp<Duration>(host.now() - idle_since_, 1s, 30min));
    const auto waiting = rehearsal::Stage(start, *borrower, nap).rehearse_until(horizon, steps);
    if (!waiting) return std::nullopt;
    last_ = std::make_shared<Proof>(Proof{start, *waiting, SpinInputs(memory, waiting->steady_memory), nap});
  }
  Wait wait = calls::wait_for_any(*borrower, last_->waiting.polled);
  if (wait.also != Wait::Also::nothing) return std::nullopt;
  wait.again_at = last_->waiting.until;
  calls_before_proof_ = kFewestCalls;

  return Idling{SpinInputs(memory, last_->waiting.inputs),
                std::move(wait),
                std::move(borrower),
                nap,
                round,
                host.now()};
}

std::optional<std::pair<int, SpinInputs>> prove_silent_wait(GuestHost& host, Thread& thread, int most_steps) {
  Call borrower(host, thread, Request());
  const rehearsal::Snapshot start(thread.tracee);
  const auto waiting = rehearsal::Stage(start, borrower, 0s).rehearse(host.now(), most_steps);
  if (!waiting || waiting->until != kNever || !waiting->polled.empty()) return std::nullopt;
  return std::pair(waiting->steps, SpinInputs(thread.tracee.memory(), waiting->inputs));
}

}  // namespace vgrid
