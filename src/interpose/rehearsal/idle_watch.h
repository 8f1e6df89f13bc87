// Decides when a thread that keeps polling is worth a rehearsal, which costs as much as some tens of calls.
#pragma once

#include <memory>
#include <optional>

#include "interpose/call.h"
#include "interpose/gate/spin_proof.h"

namespace vgrid {

/// What can end a thread's idle loop.
struct Idling {
  SpinInputs inputs;
  /// The descriptors that it polls, and the time until which it will not end by itself.
  Wait wait;
  /// Keeps those descriptors borrowed. Null for a loop that makes no calls.
  std::unique_ptr<Call> borrower;
  /// For a loop that naps in each round, and so needs no core: the length of the nap, and of the round.
  Duration nap{};
  Duration round{};
  Instant since{};
};

class IdleWatch {
 public:
  /// Returns whether the thread should be stopped after this call, for `prove`.
  bool note_idle_call(Instant now, std::optional<Duration> nap);
  void note_other_call() { idle_since_ = kNever; }

  /// How often the thread may read the clock unseen, before the next call shows whether it only waits.
  int readings_between_calls() const;
  /// For a thread stopped after an idle call.
  std::optional<Idling> prove(GuestHost& host, Thread& thread);

 private:
  struct Proof;
  static constexpr int kCallsAtFirst = 16;

  Instant idle_since_ = kNever;
  int calls_ = 0;
  int calls_before_proof_ = kCallsAtFirst;
  /// The naps among those calls, and the calls since the last.
  int naps_ = 0;
  int calls_since_nap_ = 0;
  Instant first_nap_end_{};
  Duration nap_{};
  /// The last proof. It holds again wherever all that it read is the same, as between the packets of a
  /// message.
  std::shared_ptr<const Proof> last_;
};

/// For a thread stopped anywhere in a loop that makes no calls: how many instructions showed it to wait, and
/// what it reads.
std::optional<std::pair<int, SpinInputs>> prove_silent_wait(GuestHost& host, Thread& thread, int most_steps);

}  // namespace vgrid
