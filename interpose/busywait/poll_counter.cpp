#include "interpose/busywait/poll_counter.h"

namespace vgrid::busywait {

bool PollCounter::note_idle_call(bool is_nap) {
  constexpr int kMostCallsInIteration = 16;
  if (!is_idle_) {
    is_idle_ = true;
    calls_ = 0;
    calls_since_nap_.reset();
    calls_before_search_ = std::min(calls_before_search_, kCallsAtFirst);
  }
  if (is_nap) {
    calls_since_nap_ = 0;
  } else if (calls_since_nap_ && ++*calls_since_nap_ > kMostCallsInIteration) {
    calls_since_nap_.reset();
  }
  // A loop with a nap is parked at the nap's end.
  return ++calls_ >= calls_before_search_ && calls_since_nap_.value_or(0) == 0;
}

// A search that fails costs about as much as the idle calls before it. The next then waits for twice as many.
int PollCounter::begin_search() {
  constexpr int kStepsPerCall = 256;
  constexpr int kFewestSteps = 16384;
  constexpr int kMostCallsPaidFor = 4096;
  constexpr int kMostCalls = 1 << 24;
  const int steps = std::max(
      {kStepsPerCall * std::min(calls_before_search_, kMostCallsPaidFor), 2 * last_steps_, kFewestSteps});
  calls_ = 0;
  calls_before_search_ = std::min(2 * calls_before_search_, kMostCalls);
  // `note_call` has a thread followed by emulation, which can start a search at once. So it must back off
  // too.
  polls_since_sleep_ = -std::min(calls_before_search_, kMostCallsPaidFor);
  return steps;
}

void PollCounter::note_success(int steps) {
  constexpr int kFewestCalls = 4;
  calls_before_search_ = kFewestCalls;
  last_steps_ = steps;
}

// This grows faster than the effort of the searches, so they take an ever smaller part of the time of a loop
// that does real work.
int PollCounter::readings_between_calls() const {
  constexpr int kMostReadings = 4096;
  const int calls = std::min(calls_before_search_, is_idle_ ? kMostReadings : kCallsAtFirst);
  return std::clamp(calls * calls / (2 * kCallsAtFirst), 2, kMostReadings);
}

}  // namespace vgrid::busywait
