#include "netsim/flow/sharing.h"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>
#include <utility>

namespace vgrid::flow {

void Sharing::add(Flow& flow, const std::vector<Resource*>& resources) {
  for (Resource* resource : resources) {
    resource->users_.push_back({&flow, static_cast<std::uint32_t>(flow.uses_.size())});
    flow.uses_.push_back({resource, static_cast<std::uint32_t>(resource->users_.size() - 1)});
  }
  added_.push_back(&flow);
}

void Sharing::remove(Flow& flow) {
  if (!flow.bottleneck_) std::erase(added_, &flow);
  for (const auto [resource, place] : flow.uses_) {
    const Resource::User moved = resource->users_[place] = resource->users_.back();
    moved.flow->uses_[moved.place].place = place;
    resource->users_.pop_back();
    resource->used_ = resource->users_.empty() ? 0 : resource->used_ - flow.rate_;
    if (resource->limits_) mark_stale(*resource);
  }
  flow.uses_.clear();
  flow.rate_ = 0;
  flow.bottleneck_ = nullptr;
}

void Sharing::resize(Resource& resource, double capacity) {
  if (std::exchange(resource.capacity_, capacity) != capacity &&
      (resource.limits_ || resource.used_ > capacity))
    mark_stale(resource);
}

void Sharing::mark_stale(Resource& resource) {
  if (!std::exchange(resource.is_stale_, true)) stale_.push_back(&resource);
}

void Sharing::reach(Flow& flow) {
  if (std::exchange(flow.reached_in_, settlings_) != settlings_) reached_.push_back(&flow);
}

void Sharing::open(Resource& resource) {
  if (std::exchange(resource.opened_in_, settlings_) == settlings_) return;
  resource.is_stale_ = resource.limits_ = false;
  for (const Resource::User& user : resource.users_) reach(*user.flow);
}

void Sharing::put_off(Resource& resource) {
  if (resource.opened_in_ != settlings_ && !std::exchange(resource.is_put_off_, true))
    put_off_.push_back(&resource);
}

std::size_t Sharing::settle(std::size_t most_flows) {
  ++settlings_;
  reached_.clear();
  for (Flow* flow : added_) reach(*flow);
  const std::size_t newcomers = std::exchange(added_, {}).size();
  for (; most_flows == SIZE_MAX && !put_off_.empty(); put_off_.pop_back()) {
    put_off_.back()->is_put_off_ = false;
    mark_stale(*put_off_.back());
  }
  // A newcomer must have its share at once, or it might have none.
  const auto has_newcomer = [](const Resource* resource) {
    return std::ranges::any_of(resource->users_,
                               [](const Resource::User& user) { return user.flow->rate_ == 0; });
  };

  std::size_t followed = 0;
  do {
    for (Resource* resource : stale_) open(*resource);
    for (; followed < reached_.size(); ++followed) {
      for (const Flow::Use& use : reached_[followed]->uses_) {
        if (!use.resource->limits_) continue;
        followed < newcomers || reached_.size() < most_flows ? open(*use.resource) : put_off(*use.resource);
      }
    }
    stale_.clear();
    for (Resource* full : fill())
      reached_.size() < most_flows || has_newcomer(full) ? mark_stale(*full) : put_off(*full);
  } while (!stale_.empty());

  for (Flow* flow : reached_) {
    flow->bottleneck_->limits_ = true;
    // Another order of the same sums is no news.
    if (std::abs(flow->next_rate_ - flow->rate_) <= 1e-9 * flow->rate_) continue;
    for (const Flow::Use& use : flow->uses_) use.resource->used_ += flow->next_rate_ - flow->rate_;
    flow->rate_ = flow->next_rate_;
    flow->changed_();
  }
  return reached_.size();
}

// Raises the rates of the flows reached, all alike, and fixes each when one of its resources is full. Returns
// the resources that filled up and have users that were not reached.
std::vector<Sharing::Resource*> Sharing::fill() {
  using Entry = std::tuple<double, std::uint64_t, Resource*>;
  ++fillings_;
  std::vector<Entry> entries;
  for (Flow* flow : reached_) {
    flow->bottleneck_ = nullptr;
    for (const auto [resource, place] : flow->uses_) {
      if (std::exchange(resource->filled_in_, fillings_) != fillings_) {
        resource->room_ = resource->capacity_ - resource->used_;
        resource->unfixed_ = 0;
        entries.emplace_back(0, resource->rank_, resource);
      }
      resource->room_ += flow->rate_;
      ++resource->unfixed_;
    }
  }
  const auto share = [](const Resource* resource) {
    return resource->room_ / static_cast<double>(resource->unfixed_);
  };
  for (auto& [level, rank, resource] : entries) level = share(resource);
  std::priority_queue lowest(std::greater<>(), std::move(entries));
  std::vector<Resource*> shared_with_others;
  for (std::size_t unfixed = reached_.size(); unfixed > 0;) {
    const auto [level, rank, resource] = lowest.top();
    lowest.pop();
    if (resource->unfixed_ == 0) continue;
    // A share only grows as other flows are fixed, so an old entry is merely too early.
    if (share(resource) > level) {
      lowest.emplace(share(resource), rank, resource);
      continue;
    }
    bool has_others = false;
    for (const auto [flow, place] : resource->users_) {
      has_others = has_others || flow->reached_in_ != settlings_;
      if (flow->reached_in_ != settlings_ || flow->bottleneck_) continue;
      flow->bottleneck_ = resource;
      flow->next_rate_ = level;
      --unfixed;
      for (const Flow::Use& use : flow->uses_) {
        use.resource->room_ -= level;
        --use.resource->unfixed_;
      }
    }
    if (has_others) shared_with_others.push_back(resource);
  }
  return shared_with_others;
}

}  // namespace vgrid::flow
