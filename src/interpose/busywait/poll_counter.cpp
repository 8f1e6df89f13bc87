#include "interpose/busywait/poll_counter.h"

namespace vgrid::busywait {

bool PollCounter::note_idle_call(bool is_nap) {
  constexpr int kMostCallsInRound = 16;
  if (!is_idle_) {
    is_idle_ = true;
    calls_ = 0;
    calls_since_nap_.reset();
    calls_before_search_ = std::min(calls_before_search_, kCallsAtFirst);
  }
  if (is_nap) {
    calls_since_nap_ = 0;
  } else if (calls_since_nap_ && ++*calls_since_nap_ > kMostCallsInRound) {
    calls_since_nap_.reset();
  }
  // A loop with a nap is parked at the nap's end.
  return ++calls_ >= calls_before_search_ && calls_since_nap_.value_or(0) == 0;
}

// A failure costs about as much as the calls before it, and doubles their number.
int PollCounter::begin_search() {
  constexpr int kStepsPerCall = 256;
  constexpr int kFewestSteps = 16384;
  constexpr int kMostCalls = 4096;
  const int steps = std::max({kStepsPerCall * calls_before_search_, 2 * last_steps_, kFewestSteps});
  calls_ = 0;
  calls_before_search_ = std::min(2 * calls_before_search_, kMostCalls);
  // A thread that is followed may be searched at once, so that must wait too.
  polls_since_sleep_ = -calls_before_search_;
  return steps;
}

void PollCounter::note_success(int steps) {
  constexpr int kFewestCalls = 4;
  calls_before_search_ = kFewestCalls;
  last_steps_ = steps;
}

// This grows faster than the searches do, so they take an ever smaller part of a loop that works.
int PollCounter::readings_between_calls() const {
  constexpr int kMostReadings = 4096;
  const int calls = is_idle_ ? calls_before_search_ : std::min(calls_before_search_, kCallsAtFirst);
  return std::clamp(calls * calls / (2 * kCallsAtFirst), 2, kMostReadings);
}

}  // namespace vgrid::busywait
