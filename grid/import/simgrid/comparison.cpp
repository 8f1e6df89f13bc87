#include "grid/import/simgrid/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "grid/directory.h"
#include "grid/import/paths.h"
#include "grid/import/simgrid/routing.h"

namespace vgrid::importer {
namespace {

/// A host that stands for the like hosts of its cluster, with a second one for the route among them.
struct Sample {
  std::size_t host;
  std::optional<std::size_t> neighbour;
};

std::vector<Sample> sample_hosts(const Platform& platform) {
  std::set<std::size_t> gateways;
  for (const Platform::Zone& zone : platform.zones) {
    for (const Platform::RouteTable* table : {&zone.routes, &zone.bypasses}) {
      for (const auto& [ends, route] : *table) gateways.insert({route.from, route.to});
    }
  }
  std::vector<Sample> samples;
  std::map<std::size_t, std::size_t> sample_of_link;
  for (std::size_t i = 0; i < platform.points.size(); ++i) {
    const Platform::Point& point = platform.points[i];
    // The routes within a fabric are not those of a star.
    const bool is_in_fabric = platform.points[platform.zones[point.zone].point].vertex.fabric.has_value();
    if (point.vertex.kind != Vertex::Kind::host || is_in_fabric) continue;
    if (point.spoke && platform.links[(*point.spoke)[0]].one_for_each_host && !gateways.contains(i)) {
      const auto [entry, fresh] = sample_of_link.try_emplace((*point.spoke)[0], samples.size());
      if (!fresh) {
        samples[entry->second].neighbour = i;
        continue;
      }
    }
    samples.push_back({i});
  }
  return samples;
}

struct Difference {
  std::size_t from;
  std::size_t to;
  Figures theirs;
  Figures ours;

  /// The larger of the factors by which latency and bandwidth are off.
  double factor() const {
    const auto ratio = [](double one, double other) {
      return (std::max(one, other) + 1) / (std::min(one, other) + 1);
    };
    return std::max(ratio(theirs.latency.count(), ours.latency.count()),
                    ratio(theirs.bandwidth.per_second, ours.bandwidth.per_second));
  }
};

class Comparison {
 public:
  Comparison(const Platform& platform, const Layout& layout, const Grid& grid)
      : platform_(platform), layout_(layout), grid_(grid), directory_(grid), ours_(grid), theirs_(platform) {}

  void report(Notes& notes) {
    const std::vector<Sample> samples = sample_hosts(platform_);
    // The way back costs SimGrid's routing a search from every host.
    constexpr std::size_t kMostBothWays = 1000;
    both_ways_ = samples.size() <= kMostBothWays;
    std::size_t done = 0;
    for (; done < samples.size() && work_ < kSearchBudget; ++done) {
      const Sample& sample = samples[done];
      work_ += 2 * layout_.links.size();
      if (sample.neighbour) compare(sample.host, *sample.neighbour);
      for (std::size_t other = done + 1; other < samples.size(); ++other)
        compare(sample.host, samples[other].host);
    }
    if (done < samples.size() || !both_ways_) {
      notes.add(
          fmt::format("unchecked: only the routes from the first {} of {} hosts and clusters are compared "
                      "with SimGrid's",
                      done, samples.size()));
    }
    if (unrouted_ > 0) {
      notes.add(fmt::format(
          "changed: {} pairs of hosts or clusters have no route in SimGrid, and have one here", unrouted_));
    }
    std::ranges::stable_sort(differences_, std::greater(), &Difference::factor);
    const std::string topic = fmt::format(
        "changed: {} of {} routes differ, as vgrid takes the path of least latency, the same both ways; "
        "worst first",
        differences_.size(), compared_);
    for (const auto& [from, to, theirs, ours] : differences_) {
      notes.add(topic, fmt::format("{} to {} has {} and {} (SimGrid: {} and {})", layout_.references[from],
                                   layout_.references[to], latency_text(ours.latency),
                                   bandwidth_text(ours.bandwidth), latency_text(theirs.latency),
                                   bandwidth_text(theirs.bandwidth)));
    }
  }

 private:
  void compare(std::size_t from, std::size_t to) {
    constexpr std::size_t kWorkOfLookUps = 20;
    const NodeId start = directory_.node(layout_.references[to]);
    const std::vector<LinkId> path = ours_.path(start, directory_.node(layout_.references[from]));
    work_ += kWorkOfLookUps + path.size();
    const auto [ours_back, ours] = figures_along(grid_, start, path);
    const auto there = theirs_.between(from, to);
    const auto back = both_ways_ ? theirs_.between(to, from) : std::nullopt;
    if (!there && !back) {
      if (!path.empty() && std::ranges::all_of(path, [&](LinkId id) { return grid_[id].spec.up; }))
        ++unrouted_;
      return;
    }
    ++compared_;
    const auto differs = [&](Figures theirs, const Figures& own) {
      theirs.bandwidth = std::min(theirs.bandwidth, layout_.ample);
      return !alike(theirs, own);
    };
    if (there && differs(*there, ours)) {
      differences_.push_back({from, to, *there, ours});
    } else if (back && differs(*back, ours_back)) {
      differences_.push_back({to, from, *back, ours_back});
    }
  }

  const Platform& platform_;
  const Layout& layout_;
  const Grid& grid_;
  const Directory directory_;
  Routes ours_;
  SimGridRouting theirs_;
  bool both_ways_ = true;
  std::size_t work_ = 0;
  std::size_t compared_ = 0;
  std::size_t unrouted_ = 0;
  std::vector<Difference> differences_;
};

}  // namespace

void compare_routes(const Platform& platform, const Layout& layout, const Grid& grid, Notes& notes) {
  Comparison(platform, layout, grid).report(notes);
}

}  // namespace vgrid::importer
