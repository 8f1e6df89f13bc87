#include "coordinator/sync/partitioner.h"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <queue>
#include <set>

#include "core/errors.h"
#include "core/text.h"
#include "grid/disjoint_sets.h"

namespace vgrid {
namespace {

/// The cost of one window, as the virtual time in which a worker does as much work. A short lookahead means
/// many windows, so a LAN is cut only where that makes the run a half faster.
constexpr Duration kRoundCost = 12us;
constexpr double kWorthwhileGain = 1.02;
constexpr std::uint32_t kNoWorker = UINT32_MAX;
constexpr std::uint32_t kSeveralWorkers = UINT32_MAX - 1;

/// The least time that anything ever takes to cross each link.
std::vector<Duration> least_delays(const Experiment& experiment, const Event& more = {}) {
  std::vector<LinkSpec> extremes;
  extremes.reserve(experiment.grid.links.size());
  for (const Link& link : experiment.grid.links)
    extremes.push_back(
        {.latency = std::min(link.spec.latency, link.spec.way(false).latency), .jitter = link.spec.jitter});
  const auto least_latency = [](const Change& change) {
    return change.latency ? std::ranges::min(*change.latency) : Duration::max();
  };
  const auto note = [&](const Targets& targets, Duration latency, Duration jitter) {
    for (const LinkId id : targets.links) {
      LinkSpec& link = extremes[index(id)];
      link.latency = std::min(link.latency, latency);
      link.jitter = std::max(link.jitter, jitter);
    }
  };
  for (const Event& event : experiment.script.events)
    note(event.targets, least_latency(event.change), event.change.jitter.value_or(0s));
  note(more.targets, least_latency(more.change), more.change.jitter.value_or(0s));
  for (const Trace& trace : experiment.script.traces) {
    Duration latency = Duration::max();
    Duration jitter{};
    for (const Trace::Point& point : trace.points) {
      latency = std::min(latency, least_latency(point.change));
      jitter = std::max(jitter, point.change.jitter.value_or(jitter));
    }
    note(trace.targets, latency, jitter);
  }
  std::vector<Duration> delays(extremes.size());
  std::ranges::transform(extremes, delays.begin(), [](const LinkSpec& link) { return link.delay(0); });
  return delays;
}

/// One node, or two pieces and the shortest link between them.
struct Piece {
  std::uint64_t load = 0;
  std::uint32_t pin = kNoWorker;
  std::optional<LinkId> seam;
  std::array<std::size_t, 2> halves{};

  bool needs_worker() const { return load > 0 || pin != kNoWorker; }
};

class Partitioner {
 public:
  Partitioner(const Experiment& experiment, std::size_t workers)
      : grid_(experiment.grid),
        workers_(workers),
        control_delay_(experiment.time.control_delay),
        has_packets_(experiment.network == NetworkModel::packet),
        delays_(least_delays(experiment)),
        lookahead_(control_delay_) {
    for (const std::uint64_t load : node_loads(experiment)) {
      pieces_.push_back({load});
      total_load_ += load;
    }
    for (const Site& site : grid_.sites) pin(site);
    for (std::size_t i = 0; i < delays_.size(); ++i) links_.push_back(static_cast<LinkId>(i));
    std::ranges::stable_sort(links_, {}, [this](LinkId id) { return rank_of(id); });
    join_pieces();
  }

  Partition run() {
    while (!conflicts_.empty()) {
      const std::size_t piece = conflicts_.back();
      conflicts_.pop_back();
      if (const LinkId seam = pieces_[piece].seam.value(); delays_[index(seam)] == 0s) {
        throw InputError(fmt::format(
            "worker: link {} can have no latency, so its ends cannot be pinned to different workers",
            grid_[seam].name));
      }
      split(piece);
    }
    for (deal(); !breakable_.empty() && best_cost_ > kWorthwhileGain * cost_of(total_load_ / workers_);
         deal()) {
      const auto [load, piece] = breakable_.top();
      if (16 * workers_ * load <= total_load_) break;
      breakable_.pop();
      split(piece);
    }
    Partition partition{workers_, owners(), control_delay_};
    find_borders(partition);
    return partition;
  }

 private:
  void find_borders(Partition& partition) const {
    std::set<std::pair<std::size_t, std::size_t>> joined;
    for (const LinkId id : links_) {
      const auto [a, b] = std::minmax({partition.worker_of(grid_[id].a), partition.worker_of(grid_[id].b)});
      if (a == b || !joined.emplace(a, b).second) continue;
      partition.lookahead = std::min(partition.lookahead, delays_[index(id)]);
      if (has_packets_) partition.borders.push_back({a, b, delays_[index(id)]});
    }
    // In the flow model, every worker hears of every other's flows.
    partition.longest_lookahead = has_packets_ ? control_delay_ : partition.lookahead;
  }

  /// Of links that are equally long, those between sites are cut first.
  std::pair<Duration, Link::Kind> rank_of(LinkId id) const { return {delays_[index(id)], grid_[id].kind}; }

  double cost_of(std::uint64_t load) const {
    return static_cast<double>(load) * (1 + to_seconds(kRoundCost) / to_seconds(lookahead_));
  }

  void pin(const Site& site) {
    if (!site.worker) return;
    if (*site.worker >= workers_) {
      throw InputError(fmt::format("worker: site {} is pinned to worker {}, but the {} count from 0",
                                   grid_[site.node].name, *site.worker, counted(workers_, "worker")));
    }
    pieces_[index(site.node)].pin = *site.worker;
    for (const HostId host : site.hosts) pieces_[index(grid_[host].node)].pin = *site.worker;
  }

  void join_pieces() {
    DisjointSets sets(grid_.nodes.size() + links_.size());
    for (const LinkId id : links_) {
      const std::array halves{sets.leader(index(grid_[id].a)), sets.leader(index(grid_[id].b))};
      if (halves[0] == halves[1]) continue;
      const auto [low, high] = std::minmax(pieces_[halves[0]].pin, pieces_[halves[1]].pin);
      const Piece whole{pieces_[halves[0]].load + pieces_[halves[1]].load,
                        high == kNoWorker || high == low ? low : kSeveralWorkers, id, halves};
      for (const std::size_t half : halves) sets.unite(pieces_.size(), half);
      pieces_.push_back(whole);
    }
    for (std::size_t piece = 0; piece < pieces_.size(); ++piece) {
      if (sets.leader(piece) == piece && pieces_[piece].needs_worker()) offer(piece);
    }
  }

  void offer(std::size_t number) {
    const Piece& piece = pieces_[number];
    if (piece.pin == kSeveralWorkers) {
      conflicts_.push_back(number);
      return;
    }
    loose_.emplace(piece.load, number);
    if (piece.seam && delays_[index(*piece.seam)] > 0s) breakable_.emplace(piece.load, number);
  }

  /// Cuts all the links in the piece that are as long as its longest.
  void split(std::size_t whole) {
    const auto rank = rank_of(pieces_[whole].seam.value());
    loose_.erase({pieces_[whole].load, whole});
    std::size_t parts = 0;
    for (std::vector open{whole}; !open.empty();) {
      const std::size_t number = open.back();
      const Piece& piece = pieces_[number];
      open.pop_back();
      if (!piece.needs_worker()) continue;
      if (piece.seam && rank_of(*piece.seam) == rank) {
        open.insert(open.end(), piece.halves.begin(), piece.halves.end());
      } else {
        offer(number);
        ++parts;
      }
    }
    if (parts > 1) lookahead_ = std::min(lookahead_, rank.first);
  }

  /// The heaviest piece first, each to the worker that has least. Keeps the result if it is the best so far.
  void deal() {
    if (!loose_.empty() && kWorthwhileGain * cost_of(loose_.begin()->first) >= best_cost_) return;
    std::vector<std::uint64_t> loads(workers_);
    std::vector<std::pair<std::size_t, std::uint32_t>> hands;
    for (const bool pinned : {true, false}) {
      for (const auto& [load, number] : loose_) {
        const std::uint32_t pin = pieces_[number].pin;
        if (pinned != (pin != kNoWorker)) continue;
        const std::uint32_t worker = pinned ? pin : std::ranges::min_element(loads) - loads.begin();
        loads[worker] += load;
        hands.emplace_back(number, worker);
      }
    }
    const double cost = cost_of(std::ranges::max(loads));
    if (kWorthwhileGain * cost >= best_cost_) return;
    best_cost_ = cost;
    best_hands_ = std::move(hands);
  }

  /// What runs nothing goes with its nearest neighbour.
  std::vector<std::uint32_t> owners() const {
    std::vector<std::uint32_t> owners(pieces_.size(), kNoWorker);
    for (const auto& [piece, worker] : best_hands_) owners[piece] = worker;
    for (std::size_t piece = pieces_.size(); piece-- > grid_.nodes.size();) {
      if (owners[piece] == kNoWorker) continue;
      for (const std::size_t half : pieces_[piece].halves) owners[half] = owners[piece];
    }
    owners.resize(grid_.nodes.size());
    DisjointSets sets(owners.size());
    for (const LinkId id : links_) {
      const std::size_t a = sets.leader(index(grid_[id].a));
      const std::size_t b = sets.leader(index(grid_[id].b));
      if (owners[b] == kNoWorker) sets.unite(a, b);
      if (owners[b] != kNoWorker && owners[a] == kNoWorker) sets.unite(b, a);
    }
    for (std::size_t node = 0; node < owners.size(); ++node) owners[node] = owners[sets.leader(node)];
    std::ranges::replace(owners, kNoWorker, 0);
    return owners;
  }

  /// A piece's load and number.
  using Weighed = std::pair<std::uint64_t, std::size_t>;
  struct HeavierFirst {
    bool operator()(const Weighed& a, const Weighed& b) const {
      return std::tie(b.first, a.second) < std::tie(a.first, b.second);
    }
  };

  const Grid& grid_;
  std::size_t workers_;
  Duration control_delay_;
  bool has_packets_;
  std::vector<Duration> delays_;
  /// The shortest first.
  std::vector<LinkId> links_;
  /// The nodes, and then each piece after its halves.
  std::vector<Piece> pieces_;
  std::uint64_t total_load_ = 0;

  std::set<Weighed, HeavierFirst> loose_;
  std::priority_queue<Weighed> breakable_;
  std::vector<std::size_t> conflicts_;
  Duration lookahead_;
  double best_cost_ = HUGE_VAL;
  std::vector<std::pair<std::size_t, std::uint32_t>> best_hands_;
};

}  // namespace

std::vector<std::uint64_t> node_loads(const Experiment& experiment) {
  std::vector<std::uint64_t> loads(experiment.grid.nodes.size());
  for (const Task& task : experiment.tasks) {
    for (const HostId host : task.hosts) loads[index(experiment.grid[host].node)] += task.count;
  }
  for (const FileSystem& system : experiment.file_systems) {
    for (const HostId server : system.servers) ++loads[index(experiment.grid[server].node)];
  }
  return loads;
}

std::size_t useful_workers(const Experiment& experiment) {
  cpu_set_t cores;
  std::size_t most = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
  for (const Site& site : experiment.grid.sites) most = std::max(most, site.worker.value_or(0) + 1);
  const std::vector<std::uint32_t> owners = partition_grid(experiment, most).owners;
  return owners.empty() ? 1 : std::ranges::max(owners) + 1;
}

Partition partition_grid(const Experiment& experiment, std::size_t workers) {
  if (workers == 1) return {.lookahead = experiment.time.control_delay};
  return Partitioner(experiment, workers).run();
}

std::optional<LinkId> link_made_too_short(const Experiment& experiment, const Partition& partition,
                                          const Event& event) {
  if (partition.workers == 1 || (!event.change.latency && !event.change.jitter)) return std::nullopt;
  const std::vector<Duration> before = least_delays(experiment);
  const std::vector<Duration> after = least_delays(experiment, event);
  for (const LinkId id : event.targets.links) {
    const Link& link = experiment.grid[id];
    if (partition.worker_of(link.a) != partition.worker_of(link.b) && after[index(id)] < before[index(id)])
      return id;
  }
  return std::nullopt;
}

}  // namespace vgrid
