#include "grid/import/graph/sketching.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <numbers>

#include "grid/import/graph/survey.h"
#include "grid/import/paths.h"
#include "grid/limits.h"

namespace vgrid::importer {
namespace {

/// 10 km of fibre, for nodes that have the coordinates of one city.
constexpr Duration kLatencyWithinCity = 50us;
constexpr Duration kLatencyWithoutClue = 1ms;
constexpr BitRate kBandwidthWithoutClue{1'000'000'000};

class GraphSketcher {
 public:
  GraphSketcher(const Graph& graph, Survey survey, Notes& notes)
      : graph_(graph),
        survey_(std::move(survey)),
        notes_(notes),
        places_(with_gaps_filled(graph, survey_.places)),
        loops_(graph.nodes.size()),
        lans_(graph.nodes.size()) {}

  Sketch sketch(std::size_t hosts_per_site) {
    for (std::size_t i = 0; i < graph_.nodes.size(); ++i) {
      sketch_.add(
          {graph_.nodes[i].is_hyperedge ? Vertex::Kind::router : Vertex::Kind::site, survey_.nodes[i].label});
    }
    add_edges();
    order_parallel_edges();
    note_detours();
    choose_lans();
    if (hosts_per_site > 1) fit_loops();
    for (std::size_t node = 0; node < survey_.nodes.size(); ++node) {
      if (loops_[node] && hosts_per_site == 1)
        notes_.add("dropped: self-loops, which only a second host on a node would use");
      if (graph_.nodes[node].is_hyperedge) continue;
      for (std::size_t number = 1; number <= hosts_per_site; ++number) {
        sketch_.edges.push_back(
            {sketch_.add({Vertex::Kind::host, fmt::format("node{}", number)}), node, lans_[node]});
        sketch_.edges.back().set_bandwidths(survey_.nodes[node].host_bandwidth);
      }
    }
    for (Edge& edge : sketch_.edges) cut_jitter(edge);
    return std::move(sketch_);
  }

 private:
  /// vgrid spreads delays evenly around the latency, and none may be negative.
  void cut_jitter(Edge& edge) {
    const Duration most = scaled(edge.figures.latency, 0.999 / std::numbers::sqrt3);
    if (edge.figures.jitter <= most) return;
    edge.figures.jitter = most;
    notes_.add("changed: jitter cut to the most that the latency allows, on",
               shown(sketch_.vertices[edge.a].label) + "--" + shown(sketch_.vertices[edge.b].label));
  }

  BitRate usual_bandwidth() const {
    std::vector<BitRate> known;
    for (const Survey::Edge& edge : survey_.edges) {
      if (edge.bandwidth) known.push_back(*edge.bandwidth);
    }
    std::ranges::sort(known);
    return known.empty() ? kBandwidthWithoutClue : known[(known.size() - 1) / 2];
  }

  Duration guess_latency(const Graph::Edge& edge, std::vector<std::string>& guesses) {
    const std::optional<Place>& here = places_[edge.source];
    const std::optional<Place>& there = places_[edge.target];
    if (!here || !there) {
      notes_.add(fmt::format("guessed: a latency of {}, for want of coordinates, on",
                             latency_text(kLatencyWithoutClue)),
                 survey_.title(edge.source, edge.target));
      guesses.emplace_back("latency");
      return kLatencyWithoutClue;
    }
    notes_.add(
        fmt::format("guessed: latency from coordinates, at 5 us per km of great circle and at least {}; real "
                    "fibre is longer",
                    latency_text(kLatencyWithinCity)));
    for (const std::size_t end : {edge.source, edge.target}) {
      if (survey_.places[end]) continue;
      notes_.add(
          "guessed: nodes with no coordinates lie amid their neighbours, however far off they really are",
          shown(survey_.nodes[end].label));
      guesses = {"latency"};
    }
    return std::max(fibre_latency(*here, *there), kLatencyWithinCity);
  }

  Edge complete(const Graph::Edge& edge, const Survey::Edge& stated, BitRate usual) {
    std::vector<std::string> guesses;
    Figures figures{stated.latency ? *stated.latency : guess_latency(edge, guesses),
                    stated.bandwidth.value_or(survey_.like_shadow ? kUnlimited : usual), stated.loss,
                    stated.jitter};
    if (!stated.bandwidth && !survey_.like_shadow) {
      notes_.add(fmt::format("guessed: a bandwidth of {} on", bandwidth_text(usual)),
                 survey_.title(edge.source, edge.target));
      guesses.emplace_back("bandwidth");
    }
    return {edge.source, edge.target, figures, "",
            guesses.empty() ? "" : fmt::format("guessed: {}", fmt::join(guesses, ", "))};
  }

  void add_edges() {
    const BitRate usual = usual_bandwidth();
    std::map<std::pair<std::size_t, std::size_t>, std::deque<std::size_t>> one_way;
    for (std::size_t i = 0; i < graph_.edges.size(); ++i) {
      const Graph::Edge& edge = graph_.edges[i];
      const Survey::Edge& stated = survey_.edges[i];
      if (edge.source == edge.target) {
        if (stated.latency)
          loops_[edge.source] = Figures{*stated.latency, kUnlimited, stated.loss, stated.jitter};
        if (!stated.latency)
          notes_.add("dropped: self-loops with no latency, at", shown(survey_.nodes[edge.source].label));
        continue;
      }
      const Edge made = complete(edge, stated, usual);
      std::deque<std::size_t>& opposites = one_way[{edge.target, edge.source}];
      if (!edge.directed || opposites.empty()) {
        if (edge.directed) one_way[{edge.source, edge.target}].push_back(sketch_.edges.size());
        sketch_.edges.push_back(made);
        continue;
      }
      Edge& first = sketch_.edges[opposites.front()];
      opposites.pop_front();
      if (first.figures != made.figures) {
        notes_.add(
            "changed: where the two directions differ, a link has their mean latency and loss, and the "
            "lesser bandwidth",
            survey_.title(first.a, first.b));
      }
      first.figures = both_ways(first.figures, made.figures);
      first.remark = std::max(first.remark, made.remark);
    }
    for (const auto& [ends, edges] : one_way) {
      if (!edges.empty())
        notes_.add("changed: edges in one direction only are links in both",
                   survey_.title(ends.first, ends.second));
    }
  }

  /// Of parallel links with one latency vgrid takes the first, so that is the fastest whose speed is known.
  void order_parallel_edges() {
    std::map<std::pair<std::size_t, std::size_t>, std::vector<Edge>> bundles;
    for (const Edge& edge : sketch_.edges) bundles[std::minmax(edge.a, edge.b)].push_back(edge);
    sketch_.edges.clear();
    for (auto& [ends, bundle] : bundles) {
      std::ranges::stable_sort(bundle, std::greater(), [](const Edge& edge) {
        return std::pair(!edge.remark.ends_with("bandwidth"), edge.figures.bandwidth);
      });
      sketch_.edges.insert(sketch_.edges.end(), bundle.begin(), bundle.end());
      if (bundle.size() == 1) continue;
      notes_.add("changed: parallel links do not add up, as traffic takes only one, between",
                 survey_.title(ends.first, ends.second));
    }
  }

  bool can_search_all() const {
    return 2 * graph_.nodes.size() * (sketch_.edges.size() + graph_.nodes.size()) < kSearchBudget;
  }

  /// Shadow can be set to take each edge as the whole path, and its first version does so in a complete
  /// graph.
  void note_detours() {
    if (!survey_.like_shadow) return;
    if (!can_search_all()) {
      notes_.add(
          "unchecked: whether a path of several edges is quicker than the direct one; vgrid then takes it");
      return;
    }
    Paths paths(graph_.nodes.size(), sketch_.edges);
    for (const Edge& edge : sketch_.edges) {
      if (paths.between(edge.a, edge.b).value_or(edge.figures).latency == edge.figures.latency) continue;
      notes_.add("changed: traffic takes a quicker path than the direct edge between",
                 survey_.title(edge.a, edge.b));
    }
  }

  void choose_lans() {
    const LinkSpec usual;
    for (std::size_t i = 0; i < lans_.size(); ++i) {
      const Survey::Node& node = survey_.nodes[i];
      lans_[i] = {survey_.like_shadow ? 0s : usual.latency,
                  node.host_bandwidth ? std::ranges::min(*node.host_bandwidth) : usual.bandwidth,
                  node.host_loss};
      if (node.host_bandwidth || graph_.nodes[i].is_hyperedge) continue;
      notes_.add(fmt::format("guessed: each host has a link of {} and {} to its node",
                             bandwidth_text(lans_[i].bandwidth), latency_text(lans_[i].latency)),
                 survey_.like_shadow ? shown(node.label) : "");
    }
  }

  /// `edges` less the LANs at their ends, if that leaves the latency between all nodes' hosts as it is.
  std::optional<std::vector<Edge>> shortened_by(const std::vector<Duration>& lans) const {
    std::vector<Edge> edges = sketch_.edges;
    for (Edge& edge : edges) {
      edge.figures.latency -= lans[edge.a] + lans[edge.b];
      if (edge.figures.latency < 0s) return std::nullopt;
    }
    if (!can_search_all()) return std::nullopt;
    Paths before(lans.size(), sketch_.edges);
    Paths after(lans.size(), edges);
    for (std::size_t to = 0; to < lans.size(); ++to) {
      for (std::size_t from = 0; from < to; ++from) {
        const auto wanted = before.between(from, to);
        const auto got = after.between(from, to);
        if (wanted && got && !alike(*wanted, in_series(*got, {lans[from] + lans[to]}))) return std::nullopt;
      }
    }
    return edges;
  }

  /// A self-loop is the path between two hosts of a node, and so twice its LAN.
  void fit_loops() {
    std::vector<Duration> halves;
    for (const std::optional<Figures>& loop : loops_) halves.push_back(loop ? loop->latency / 2 : 0s);
    if (std::ranges::none_of(loops_, [](const auto& loop) { return loop.has_value(); })) return;
    const auto edges = shortened_by(halves);
    if (edges) sketch_.edges = *edges;
    for (std::size_t node = 0; node < loops_.size(); ++node) {
      const std::optional<Figures>& loop = loops_[node];
      if (!loop) continue;
      const std::string label = shown(survey_.nodes[node].label);
      if (!edges) {
        notes_.add(
            "dropped: self-loops, which as LANs would change the latency between nodes; only the LAN lies "
            "between the hosts of",
            label);
        continue;
      }
      lans_[node].latency = 0s;
      if (sketch_.edges.empty()) {
        lans_[node] = in_series(lans_[node], half_of(*loop));
        continue;
      }
      lans_[node].latency = halves[node];
      notes_.add(
          "changed: half of a self-loop's latency is its site's LAN, and is taken off the site's links");
      if (loop->loss > 0 || loop->jitter > 0s)
        notes_.add("dropped: the loss and jitter of self-loops, at", label);
    }
  }

  const Graph& graph_;
  const Survey survey_;
  Notes& notes_;
  const std::vector<std::optional<Place>> places_;
  std::vector<std::optional<Figures>> loops_;
  std::vector<Figures> lans_;

  Sketch sketch_;
};

}  // namespace

Sketch sketch_graph(const Source& source, const Graph& graph, std::size_t hosts_per_site, Notes& notes) {
  const std::size_t sites = std::ranges::count(graph.nodes, false, &Graph::Node::is_hyperedge);
  if (sites == 0) source.fail("the graph has no nodes to put hosts on");
  if (hosts_per_site > limits::kHosts / sites) {
    source.fail(fmt::format("{} hosts on each of {} nodes are past the limit of {} hosts", hosts_per_site,
                            sites, limits::kHosts));
  }
  return GraphSketcher(graph, survey_graph(source, graph, notes), notes).sketch(hosts_per_site);
}

}  // namespace vgrid::importer
