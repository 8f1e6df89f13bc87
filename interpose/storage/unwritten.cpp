#include "interpose/storage/unwritten.h"

#include <algorithm>

namespace vgrid {

Unwritten Unwritten::take(Pages range, std::uint64_t most) {
  Unwritten taken{.grown_from = grown_from};
  for (const Pages& run : pages.within(range, most)) {
    taken.pages.add(run);
    taken.old_pages.insert(old_pages.lower_bound(run.first), old_pages.lower_bound(run.end));
    drop(run);
    if (grown_from && run.overlaps(Pages::of(*grown_from, 1))) grown_from = run.end * Pages::kSize;
  }
  if (pages.count() == 0 ||
      (grown_from && pages.within({*grown_from / Pages::kSize, Pages::from(0).end}, 1).empty()))
    grown_from.reset();
  return taken;
}

std::uint64_t Unwritten::drop(Pages range) {
  old_pages.erase(old_pages.lower_bound(range.first), old_pages.lower_bound(range.end));
  return pages.remove(range);
}

Loss Loss::of(const std::vector<const Unwritten*>& changes, RandomStream& random) {
  Loss loss;
  for (const Unwritten* change : changes) {
    for (const Pages& run : change->pages.within(Pages::from(0))) {
      for (std::uint64_t page = run.first; page < run.end; ++page) {
        if (random.fraction() < change->chance) {
          loss.old_pages.erase(page);
          continue;
        }
        if (const auto old = change->old_pages.find(page); old != change->old_pages.end())
          loss.old_pages.insert(*old);
        if (const auto from = change->grown_from; from && *from < (page + 1) * Pages::kSize)
          loss.size = std::min(loss.size.value_or(UINT64_MAX), std::max(*from, page * Pages::kSize));
      }
    }
  }
  return loss;
}

}  // namespace vgrid
