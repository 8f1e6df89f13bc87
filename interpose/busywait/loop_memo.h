// The loops that one thread has waited in lately, kept to spare it new searches. A loop can be used again
// whenever its steady inputs are as they were, as in the waits between the packets of one message.
#pragma once

#include <deque>
#include <memory>
#include <set>

#include "interpose/busywait/loop_finder.h"

namespace vgrid::busywait {

class LoopMemo {
 public:
  /// A remembered loop or a new one, which starts now. Null if the thread does more than wait.
  std::shared_ptr<Loop> find(const Subject& subject, Search search);
  /// `by_itself` says that the loop's own bound ended the wait, and not another thread or a descriptor.
  void note_wake(bool by_itself) { wakes_by_itself_ = by_itself ? wakes_by_itself_ + 1 : 0; }
  /// Whether nothing but its own bounds has woken the thread since it last did any work.
  bool wakes_only_by_itself() const { return wakes_by_itself_ > 0; }
  int last_steps() const { return loops_.empty() ? 0 : loops_.front()->period().steps; }

 private:
  /// Without `tries_all`, it gives up at the first loop that fits the thread but ends too soon.
  std::shared_ptr<Loop> recall(const Subject& subject, Duration shortest, bool tries_all);
  std::shared_ptr<Loop> find_longer(const Subject& subject, Search search);

  /// The latest first.
  std::deque<std::shared_ptr<Loop>> loops_;
  /// The places at which only a period of several iterations has lasted.
  std::set<std::uint64_t> of_longer_;
  unsigned wakes_by_itself_ = 0;
  unsigned misses_of_longer_ = 0;
};

}  // namespace vgrid::busywait
