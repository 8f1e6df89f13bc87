#include "interpose/storage/page_set.h"

#include <algorithm>

namespace vgrid {

std::uint64_t PageSet::add(Pages pages) {
  if (pages.count() == 0) return 0;
  const std::uint64_t before = count_;
  for (auto run = runs_.lower_bound(pages.first); run != runs_.end() && run->second <= pages.end;
       run = runs_.erase(run)) {
    pages = {std::min(pages.first, run->second), std::max(pages.end, run->first)};
    count_ -= run->first - run->second;
  }
  runs_[pages.end] = pages.first;
  count_ += pages.count();
  return count_ - before;
}

std::uint64_t PageSet::remove(Pages pages) {
  const std::uint64_t before = count_;
  for (const Pages& part : within(pages)) {
    const auto [end, first] = *runs_.upper_bound(part.first);
    runs_.erase(end);
    if (first < part.first) runs_[part.first] = first;
    if (part.end < end) runs_[end] = part.end;
    count_ -= part.count();
  }
  return before - count_;
}

std::vector<Pages> PageSet::within(Pages pages, std::uint64_t most) const {
  std::vector<Pages> found;
  for (auto run = runs_.upper_bound(pages.first); run != runs_.end() && most > 0; ++run) {
    const std::uint64_t first = std::max(run->second, pages.first);
    if (first >= pages.end) break;
    found.push_back({first, first + std::min(std::min(run->first, pages.end) - first, most)});
    most -= found.back().count();
  }
  return found;
}

std::vector<Pages> PageSet::missing(Pages pages) const {
  std::vector<Pages> gaps;
  for (const Pages& part : within(pages)) {
    if (pages.first < part.first) gaps.push_back({pages.first, part.first});
    pages.first = part.end;
  }
  if (pages.first < pages.end) gaps.push_back(pages);
  return gaps;
}

}  // namespace vgrid
