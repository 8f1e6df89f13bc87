#include "interpose/busywait/loop_memo.h"

#include <bit>

namespace vgrid::busywait {
namespace {

constexpr Duration kLonger = 20us;
constexpr int kStepsForLonger = 16384;

}  // namespace

std::shared_ptr<Loop> LoopMemo::recall(const Subject& subject, Duration shortest, bool tries_all) {
  for (auto place = loops_.begin(); place != loops_.end(); ++place) {
    std::shared_ptr<Loop> loop = *place;
    try {
      if (!loop->restart(subject)) continue;
    } catch (const Halt&) {
      continue;
    }
    if (!loop->lasts(shortest)) {
      if (tries_all) continue;
      return nullptr;
    }
    loops_.erase(place);
    return loop;
  }
  return nullptr;
}

// A loop that keeps reaching its own bound may be part of a longer one, such as seven iterations of a loop
// that does more in every eighth.
std::shared_ptr<Loop> LoopMemo::find_longer(const Subject& subject, Search search) {
  constexpr unsigned kWakesBeforeSearch = 4;
  if (wakes_by_itself_ < kWakesBeforeSearch || search.shortest >= kLonger) return nullptr;
  if (auto known = recall(subject, kLonger, true)) return known;
  if (!std::has_single_bit(++misses_of_longer_)) return nullptr;
  search.steps = std::max(search.steps, kStepsForLonger);
  search.shortest = kLonger;
  auto found = find_loop(subject, search);
  if (!found) return nullptr;
  misses_of_longer_ = 0;
  if (found->period().iterations > 1) of_longer_.insert(found->period().position);
  return std::make_shared<Loop>(std::move(*found));
}

std::shared_ptr<Loop> LoopMemo::find(const Subject& subject, Search search) {
  // A loop that acts in every eighth iteration has eight proofs, one for each iteration that it may be
  // stopped in.
  constexpr std::size_t kMostLoops = 48;
  // With its detours ignored, a loop may notice something early, by up to the interval between two of them.
  // Once it has taken this many in a row, that error hardly counts.
  constexpr unsigned kDetoursTaken = 128;
  const bool is_longer = of_longer_.contains(subject.context.position());
  if (is_longer) search.steps = std::max(search.steps, kStepsForLonger);
  std::shared_ptr<Loop> loop = is_longer ? recall(subject, kLonger, true) : find_longer(subject, search);
  if (!loop && !is_longer) loop = recall(subject, search.shortest, false);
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
