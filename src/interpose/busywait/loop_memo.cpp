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
  // A loop that acts in every eighth round has eight proofs, one for each round that it may be stopped in.
  constexpr std::size_t kMostLoops = 48;
  // Without its detours, a loop may look at something up to one pause early. After so many that hardly
  // counts.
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
