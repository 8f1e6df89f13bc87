#include "grid/occurrences.h"

#include <cmath>
#include <utility>

namespace vgrid {
namespace {

template <class Id>
void keep_one(std::vector<Id>& ids, RandomStream& random) {
  if (!ids.empty()) ids = {ids[random.next() % ids.size()]};
}

}  // namespace

Occurrences::Occurrences(const Event& event, std::uint64_t seed, std::size_t number)
    : event_(&event), random_(seed, "event " + std::to_string(number)), next_(event.at) {
  if (event.every) advance();
}

void Occurrences::advance() {
  const auto& every = event_->every;
  const Duration gap = !every           ? Duration::max()
                       : every->is_mean ? scaled(every->length, -std::log1p(-random_.fraction()))
                                        : every->length;
  next_ = later(next_, std::max(gap, 1ns));
  if (next_ > event_->until) next_ = kNever;
}

Event Occurrences::take() {
  Event once = *event_;
  once.at = next_;
  once.every.reset();
  once.until = kNever;
  if (std::exchange(once.draws_target, false)) {
    keep_one(once.targets.links, random_);
    keep_one(once.targets.hosts, random_);
  }
  if (auto& partition = once.partition; partition && partition->drawn_group) {
    std::vector<HostId>& drawn = partition->groups[*std::exchange(partition->drawn_group, std::nullopt)];
    keep_one(drawn, random_);
    for (std::vector<HostId>& group : partition->groups) {
      if (&group != &drawn) std::erase(group, drawn.front());
    }
    // The others may have been left without a host.
    if (std::erase(partition->groups, std::vector<HostId>()) > 0) partition->is_one_way = false;
  }
  advance();
  return once;
}

}  // namespace vgrid
