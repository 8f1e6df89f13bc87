// Threads that wait on descriptors with a timeout, and do nothing when it passes but wait again.
//
// Many daemons and MPI libraries have such a thread. Its timeouts would keep a run going for ever, and hide a
// deadlock. So while nothing else happens on its host they are put off, and afterwards they fall when they
// would have anyway.
#pragma once

#include <map>

#include "interpose/task/thread.h"

namespace vgrid::busywait {

class IdleTimeouts {
 public:
  /// Whether a call that is over was a wait on descriptors that has timed out.
  static bool has_timed_out(const Call& call, const Outcome& outcome);
  /// Whether to search the loop of a thread whose wait has just timed out.
  static bool is_worth_search(Thread& thread);
  /// For a thread that is stopped after such a timeout. Sets its `idle_timeout` if it will only wait again.
  void search(Thread& thread, const Subject& subject) const;

  /// For a thread that begins to wait. Returns true if its timer need not be set.
  bool put_off(Thread& thread);
  /// For a thread whose wait ends at `now`.
  void forget(Thread& thread, Instant now);
  /// Memory may have changed. Returns the threads whose timers must be set after all, to their calls'
  /// deadlines.
  std::vector<Thread*> resume_all(Instant now);

 private:
  /// By the order in which their waits began.
  std::map<std::uint64_t, Thread*> threads_;
  std::uint64_t changes_ = 0;
};

}  // namespace vgrid::busywait
