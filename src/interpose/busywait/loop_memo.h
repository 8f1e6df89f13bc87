// The loops that one thread has waited in lately. A proof holds again wherever all that it took as steady is
// the same, as between the packets of a message.
#pragma once

#include <deque>
#include <memory>

#include "interpose/busywait/loop_finder.h"

namespace vgrid::busywait {

class LoopMemo {
 public:
  /// A remembered loop or a new one, which starts now. Null if the thread does more than wait.
  std::shared_ptr<Loop> find(const Subject& subject, const Search& search);
  /// `by_itself` says that the loop's own bound ended the wait, and not another thread or a descriptor.
  void note_wake(bool by_itself) { wakes_by_itself_ = by_itself ? wakes_by_itself_ + 1 : 0; }
  /// Whether nothing but its own bounds has woken it since it last did anything.
  bool is_on_detour() const { return wakes_by_itself_ > 0; }
  int last_steps() const { return loops_.empty() ? 0 : loops_.front()->period().steps; }

 private:
  std::shared_ptr<Loop> recall(const Subject& subject, Duration shortest);

  /// The latest first.
  std::deque<std::shared_ptr<Loop>> loops_;
  unsigned wakes_by_itself_ = 0;
};

}  // namespace vgrid::busywait
