#include "interpose/busywait/loop_memo.h"

#include <bit>

namespace vgrid::busywait {

std::shared_ptr<Loop> LoopMemo::recall(const Subject& subject, Duration shortest) {
  for (auto place = loops_.begin(); place != loops_.end(); ++place) {
    std::shared_ptr<Loop> loop = *place;
    try {
      if (!loop->restart(subject)) continue;
    } catch (const Halt&) {
      continue;
    }
    if (!loop->lasts(shortest)) return nullptr;
    loops_.erase(place);
    return loop;
  }
  return nullptr;
}

std::shared_ptr<Loop> LoopMemo::find(const Subject& subject, const Search& search) {
  // A loop that acts in every eighth iteration has eight proofs, one for each iteration that it may be
  // stopped in.
  constexpr std::size_t kMostLoops = 48;
  // With its detours ignored, a loop may notice something early, by up to the interval between two of them.
  // Once it has taken this many in a row, that error hardly counts.
  constexpr unsigned kDetoursTaken = 128;
  std::shared_ptr<Loop> loop = recall(subject, search.shortest);
  if (!loop) {
    auto found = find_loop(subject, search);
    if (!found) return nullptr;
    loop = std::make_shared<Loop>(std::move(*found));
  }
  loops_.push_front(loop);
  if (loops_.size() > kMostLoops) loops_.pop_back();
  if (wakes_by_itself_ >= kDetoursTaken && std::has_single_bit(wakes_by_itself_)) {
    if (search.may_move && move_to_head(subject, *loop))
      return find(subject, {search.steps, search.shortest});
    if (auto endless = ignore_detours(subject, *loop)) return std::make_shared<Loop>(std::move(*endless));
  }
  return loop;
}

}  // namespace vgrid::busywait
