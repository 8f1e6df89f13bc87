#include "interpose/storage/journal.h"

#include <algorithm>

namespace vgrid {

void Journal::add(Undo undo) {
  constexpr Duration kCommitPeriod = 5s;
  // On a real host, something else may have begun the transaction.
  if (running_.changes++ == 0)
    timer_.set(later(events_.now(), scaled(kCommitPeriod, 1 - random_.fraction())),
               [this] { commit(nullptr); });
  if (undo) return running_.undos.push_back(std::move(undo));
  running_.undos.clear();
  for (Transaction& earlier : committing_) earlier.undos.clear();
}

void Journal::commit(const std::shared_ptr<IoWait>& wait) {
  // An inode and an entry in a folder, with their share of the bitmaps.
  constexpr std::uint64_t kBytesOfChange = 512;
  if (running_.changes > 0) {
    timer_.cancel();
    const auto place = committing_.insert(committing_.end(), std::exchange(running_, {}));
    place->access =
        disks_.access(disk_, {true, {place->changes * kBytesOfChange}}, [this, place](bool has_failed) {
          Transaction done = std::move(*place);
          // A short one can overtake a long one here, which a real journal would not let it.
          for (auto earlier = committing_.begin(); earlier != place; ++earlier) earlier->undos.clear();
          committing_.erase(place);
          done.waiters.release(has_failed);
        });
  }
  for (Transaction& transaction : committing_) transaction.waiters.add(wait);
}

void Journal::crash() {
  timer_.cancel();
  while (!committing_.empty() && random_.fraction() < 0.5) committing_.pop_front();
  committing_.push_back(std::exchange(running_, {}));
  for (; !committing_.empty(); committing_.pop_back()) {
    const std::vector<Undo>& undos = committing_.back().undos;
    std::for_each(undos.rbegin(), undos.rend(), [](const Undo& undo) { undo(); });
  }
}

}  // namespace vgrid
