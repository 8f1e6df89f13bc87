#include "grid/import/simgrid/drawing.h"

#include <algorithm>

#include "grid/disjoint_sets.h"

namespace vgrid::importer {
namespace {

/// A port is the place where a link touches one of its neighbours in some route.
class Ports {
 public:
  explicit Ports(std::size_t first_number) : first_(first_number) {}

  /// Returns the ports by which a route enters and leaves the link at `position`.
  std::pair<std::size_t, std::size_t> cross(const Strand& strand, std::size_t position) {
    const std::vector<std::size_t>& links = strand.links;
    const std::size_t in = port(links[position], position == 0 ? strand.a : first_ + links[position - 1]);
    const std::size_t out =
        port(links[position], position + 1 == links.size() ? strand.b : first_ + links[position + 1]);
    opposites_[in].push_back(out);
    opposites_[out].push_back(in);
    return {first_ + in, first_ + out};
  }

  std::size_t end_of_numbers() const { return first_ + opposites_.size(); }
  const std::map<std::size_t, std::vector<std::size_t>>& by_link() const { return by_link_; }

  /// Sorts one link's ports into its two ends. Nothing if that cannot be done.
  std::optional<std::array<std::vector<std::size_t>, 2>> ends_of(
      const std::vector<std::size_t>& ports) const {
    std::array<std::vector<std::size_t>, 2> ends;
    std::map<std::size_t, std::size_t> end_of;
    for (const std::size_t start : ports) {
      if (!end_of.emplace(start, 0).second) continue;
      for (std::vector<std::size_t> pending{start}; !pending.empty();) {
        const std::size_t port = pending.back();
        pending.pop_back();
        ends[end_of[port]].push_back(port);
        for (const std::size_t opposite : opposites_[port - first_]) {
          const auto [entry, fresh] = end_of.emplace(first_ + opposite, 1 - end_of[port]);
          if (fresh) pending.push_back(entry->first);
          if (entry->second == end_of[port]) return std::nullopt;
        }
      }
    }
    return ends;
  }

 private:
  std::size_t port(std::size_t link, std::size_t neighbour) {
    const auto [entry, fresh] = numbers_.try_emplace({link, neighbour}, opposites_.size());
    if (fresh) {
      by_link_[link].push_back(end_of_numbers());
      opposites_.emplace_back();
    }
    return entry->second;
  }

  std::size_t first_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> numbers_;
  std::map<std::size_t, std::vector<std::size_t>> by_link_;
  std::vector<std::vector<std::size_t>> opposites_;
};

}  // namespace

void Drawing::add_apart(const Strand& strand, const std::vector<Platform::Link>& links) {
  Edge& edge = edges.emplace_back(Edge{strand.a, strand.b});
  for (const std::size_t link : strand.links) {
    edge.figures = in_series(edge.figures, links[link].figures);
    edge.label = joined_labels(edge.label, links[link].id);
    drawn_links.push_back(link);
  }
}

void Drawing::add_together(const std::vector<const Strand*>& strands,
                           const std::vector<Platform::Link>& links) {
  Ports ports(vertices);
  std::vector<std::pair<std::size_t, std::size_t>> touching;
  for (const Strand* strand : strands) {
    std::size_t at = strand->a;
    for (std::size_t position = 0; position < strand->links.size(); ++position) {
      const auto [in, out] = ports.cross(*strand, position);
      touching.emplace_back(at, in);
      at = out;
    }
    touching.emplace_back(at, strand->b);
  }

  std::vector<Edge> added;
  std::vector<std::pair<std::size_t, std::size_t>> middles;
  std::size_t numbers = ports.end_of_numbers();
  for (const auto& [link, own_ports] : ports.by_link()) {
    drawn_links.push_back(link);
    if (const auto ends = ports.ends_of(own_ports)) {
      for (const std::vector<std::size_t>& end : *ends) {
        for (const std::size_t port : end) touching.emplace_back(end[0], port);
      }
      added.push_back({(*ends)[0][0], (*ends)[1][0], links[link].figures, links[link].id});
    } else {
      middles.emplace_back(link, numbers);
      for (const std::size_t port : own_ports) added.push_back({port, numbers, half_of(links[link].figures)});
      ++numbers;
    }
  }

  // The lowest number leads, so that a place has the number of a strand's end if it holds one.
  DisjointSets places(numbers);
  for (const auto& [one, other] : touching) {
    const std::pair<std::size_t, std::size_t> leaders =
        std::minmax({places.leader(one), places.leader(other)});
    places.unite(leaders.first, leaders.second);
  }
  std::map<std::size_t, std::size_t> junctions;
  const auto vertex_at = [&](std::size_t number) {
    const std::size_t place = places.leader(number);
    return place < vertices ? place : junctions.try_emplace(place, vertices + junctions.size()).first->second;
  };
  for (Edge& edge : added) {
    edge.a = vertex_at(edge.a);
    edge.b = vertex_at(edge.b);
    if (edge.a != edge.b) edges.push_back(std::move(edge));
  }
  for (const auto& [link, number] : middles) hubs.emplace_back(link, vertex_at(number));
  for (std::size_t end = 0; end < vertices; ++end) {
    if (places.leader(end) != end) edges.push_back({end, places.leader(end)});
  }
  vertices += junctions.size();
}

}  // namespace vgrid::importer
