#include "interpose/cpu/core_shares.h"

#include <algorithm>
#include <map>

namespace vgrid {
namespace {

using ShareGroups = std::span<CoreShares::Group>;
using GroupNumbers = std::vector<std::size_t>;

/// What real-time threads leave to the others by default: 1 - sched_rt_runtime_us / sched_rt_period_us.
constexpr double kReserve = 0.05;
constexpr double kRounding = 1e-10;

/// Which groups may use which cores. Cores that the same groups may use are alike, and form one pool.
struct CorePools {
  struct Edge {
    std::size_t group;
    std::size_t pool;
  };

  CorePools(ShareGroups groups, int cores) : of_group(groups.size()) {
    // Each affinity splits the pools that it cuts through.
    std::vector<std::size_t> label(cores);
    std::vector<std::pair<std::size_t, std::size_t>> split_by_and_into{{SIZE_MAX, 0}};
    for (std::size_t group = 0; group < groups.size(); ++group) {
      for (const int core : groups[group].claim->cores) {
        if (split_by_and_into[label[core]].first != group) {
          split_by_and_into[label[core]] = {group, split_by_and_into.size()};
          split_by_and_into.emplace_back(SIZE_MAX, 0);
        }
        label[core] = split_by_and_into[label[core]].second;
      }
    }
    std::vector<std::size_t> pool_of_label(split_by_and_into.size(), SIZE_MAX);
    for (const std::size_t each : label) {
      if (pool_of_label[each] == SIZE_MAX) {
        pool_of_label[each] = sizes.size();
        sizes.push_back(0);
      }
      ++sizes[pool_of_label[each]];
    }
    of_pool.resize(sizes.size());
    for (std::size_t group = 0; group < groups.size(); ++group) {
      const CoreSet& allowed = groups[group].claim->cores;
      for (const int core : allowed) join(group, pool_of_label[label[core]]);
      for (std::size_t pool = 0; allowed.empty() && pool < sizes.size(); ++pool) join(group, pool);
    }
  }

  void join(std::size_t group, std::size_t pool) {
    if (!of_pool[pool].empty() && edges[of_pool[pool].back()].group == group) return;
    of_group[group].push_back(edges.size());
    of_pool[pool].push_back(edges.size());
    edges.push_back({group, pool});
  }

  std::vector<double> sizes;
  std::vector<Edge> edges;
  /// Indices into `edges`.
  std::vector<std::vector<std::size_t>> of_group;
  std::vector<std::vector<std::size_t>> of_pool;
};

/// How much each group runs on each pool: a maximum flow, found by augmenting paths.
class CorePlacement {
 public:
  /// `part` is how much of each core is to be given out.
  CorePlacement(const CorePools& pools, double part)
      : pools_(&pools), flow_(pools.edges.size()), spare_(pools.sizes), seen_(pools.sizes.size()) {
    for (double& room : spare_) room *= part;
  }

  /// Places up to `amount` more of a group, moving others aside where that helps. Returns what fitted.
  double place(std::size_t group, double amount) {
    double left = amount;
    while (left > kRounding && find_path(group)) left -= use_path(left);
    return left > kRounding ? amount - left : amount;
  }
  bool has_room_for(std::size_t group) { return find_path(group); }
  double on(std::size_t edge) const { return flow_[edge]; }
  double spare(std::size_t pool) const { return spare_[pool]; }

 private:
  /// A group takes more of a pool by the edge `taken`. Unless it is the first, it gives up as much by `left`.
  struct Step {
    std::size_t taken;
    std::size_t left;
    std::size_t previous;
  };
  static constexpr std::size_t kNone = SIZE_MAX;

  // Breadth first. The path ends with the last of `steps_`.
  bool find_path(std::size_t group) {
    steps_.clear();
    bool found = try_pools_of(group, kNone, kNone);
    for (std::size_t at = 0; !found && at < steps_.size(); ++at) {
      for (const std::size_t edge : pools_->of_pool[pools_->edges[steps_[at].taken].pool]) {
        found = flow_[edge] > kRounding && try_pools_of(pools_->edges[edge].group, edge, at);
        if (found) break;
      }
    }
    // Nothing is ever taken away, so pools from which no path leads to room need no second look.
    if (!found) return false;
    for (const Step& step : steps_) seen_[pools_->edges[step.taken].pool] = false;
    return true;
  }

  bool try_pools_of(std::size_t group, std::size_t left, std::size_t previous) {
    return std::ranges::any_of(pools_->of_group[group], [&](std::size_t edge) {
      const std::size_t pool = pools_->edges[edge].pool;
      if (seen_[pool]) return false;
      seen_[pool] = true;
      steps_.push_back({edge, left, previous});
      return spare_[pool] > kRounding;
    });
  }

  double use_path(double most) {
    double& room = spare_[pools_->edges[steps_.back().taken].pool];
    double amount = std::min(most, room);
    for (std::size_t at = steps_.size() - 1; steps_[at].left != kNone; at = steps_[at].previous)
      amount = std::min(amount, flow_[steps_[at].left]);
    room -= amount;
    for (std::size_t at = steps_.size() - 1; at != kNone; at = steps_[at].previous) {
      flow_[steps_[at].taken] += amount;
      if (steps_[at].left != kNone) flow_[steps_[at].left] -= amount;
    }
    return amount;
  }

  const CorePools* pools_;
  std::vector<double> flow_;
  std::vector<double> spare_;
  std::vector<bool> seen_;
  std::vector<Step> steps_;
};

/// The rate for each unit of weight at which `members`, the heaviest first, use up `supply`.
double level_for(ShareGroups groups, const GroupNumbers& members, double supply, double most) {
  double weight = 0;
  for (const std::size_t i : members) weight += 1.0 * groups[i].threads * groups[i].claim->weight;
  for (const std::size_t i : members) {
    if (supply / weight * groups[i].claim->weight <= most) return std::max(supply / weight, 0.0);
    supply -= most * groups[i].threads;
    weight -= 1.0 * groups[i].threads * groups[i].claim->weight;
  }
  return most / groups[members.back()].claim->weight;
}

// Starts from the level at which every thread has `most`. While that does not fit, it lowers the level to
// what the groups without room can have between them. Those groups are then settled, and the rest start anew.
void share_fairly(ShareGroups groups, GroupNumbers open, double most, CorePlacement& placement) {
  std::ranges::stable_sort(open, std::greater(), [&](std::size_t i) { return groups[i].claim->weight; });
  std::vector<double> placed(groups.size());
  while (!open.empty()) {
    double level = 2 * most / groups[open.back()].claim->weight;
    const auto rate = [&](std::size_t i) { return std::min(most, level * groups[i].claim->weight); };
    GroupNumbers tightest = open;
    for (;;) {
      CorePlacement trial = placement;
      bool fits = true;
      for (const std::size_t i : open) {
        const double wanted = groups[i].threads * rate(i);
        placed[i] = trial.place(i, wanted);
        fits = fits && placed[i] == wanted;
      }
      if (fits) break;
      tightest = open;
      std::erase_if(tightest, [&](std::size_t i) { return trial.has_room_for(i); });
      double supply = 0;
      for (const std::size_t i : tightest) supply += placed[i];
      const double lower = level_for(groups, tightest, supply, most);
      if (lower >= level) break;
      level = lower;
    }
    for (const std::size_t i : tightest) {
      groups[i].rate = rate(i);
      placement.place(i, groups[i].threads * rate(i));
      std::erase(open, i);
    }
  }
}

// Normal threads that real-time ones have left no core get the reserve of their cores, at the expense of
// whoever runs there.
void give_reserve(ShareGroups groups, const GroupNumbers& starved, const CorePools& pools,
                  const CorePlacement& placement) {
  CorePlacement reserve(pools, kReserve);
  share_fairly(groups, starved, kReserve, reserve);
  for (std::size_t edge = 0; edge < pools.edges.size(); ++edge) {
    const auto [group, pool] = pools.edges[edge];
    const double lost = kReserve - reserve.spare(pool) / pools.sizes[pool];
    groups[group].rate -= placement.on(edge) * lost / groups[group].threads;
  }
}

}  // namespace

bool overlap(const CoreSet& first, const CoreSet& second) {
  if (first.empty() || second.empty()) return true;
  for (auto a = first.begin(), b = second.begin(); a != first.end() && b != second.end();) {
    if (*a == *b) return true;
    ++(*a < *b ? a : b);
  }
  return false;
}

// A SCHED_RR thread goes to the back after each quantum, and a SCHED_FIFO thread never does.
CoreClaim CoreClaim::of(const Priority& priority, const CoreSet& affinity, std::int64_t place) {
  if (!priority.is_real_time()) return {.weight = priority.weight(), .cores = affinity};
  return {.real_time = priority.real_time,
          .place = priority.policy == SCHED_FIFO ? place : kLastInLine,
          .cores = affinity};
}

void CoreShares::divide(std::span<Group> groups) const {
  int threads = 0;
  int fewest_cores = cores_;
  for (const Group& group : groups) {
    threads += group.threads;
    fewest_cores = std::min(fewest_cores, count(group.claim->cores));
  }
  if (groups.size() <= 1 || threads <= fewest_cores) {
    for (Group& group : groups) group.rate = std::min(1.0, 1.0 * fewest_cores / threads);
    return;
  }

  std::map<std::pair<int, std::int64_t>, GroupNumbers> real_time;
  GroupNumbers normal;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const CoreClaim& claim = *groups[i].claim;
    (claim.real_time > 0 ? real_time[{-claim.real_time, claim.place}] : normal).push_back(i);
  }
  const CorePools pools(groups, cores_);
  CorePlacement placement(pools, 1);
  for (const auto& [rank, members] : real_time) share_fairly(groups, members, 1, placement);
  GroupNumbers starved;
  GroupNumbers others;
  for (const std::size_t i : normal) (placement.has_room_for(i) ? others : starved).push_back(i);
  if (!starved.empty()) give_reserve(groups, starved, pools, placement);
  share_fairly(groups, others, 1, placement);
}

}  // namespace vgrid
