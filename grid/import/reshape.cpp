#include "grid/import/reshape.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "grid/disjoint_sets.h"

namespace vgrid::importer {
namespace {

void erase_loops(Sketch& sketch) {
  std::erase_if(sketch.edges, [](const Edge& edge) { return edge.a == edge.b; });
}

void contract_idle_edges(Sketch& sketch) {
  DisjointSets merged(sketch.vertices.size());
  for (const Edge& edge : sketch.edges) {
    std::size_t kept = merged.leader(edge.a);
    std::size_t lost = merged.leader(edge.b);
    if (sketch.vertices[kept].kind < sketch.vertices[lost].kind) std::swap(kept, lost);
    if (edge.figures != Figures{} || kept == lost || sketch.vertices[lost].kind >= Vertex::Kind::site)
      continue;
    merged.unite(kept, lost);
    sketch.vertices[lost].kind = Vertex::Kind::junction;
  }
  for (Edge& edge : sketch.edges) {
    edge.a = merged.leader(edge.a);
    edge.b = merged.leader(edge.b);
  }
  erase_loops(sketch);
}

void fold_junctions(Sketch& sketch) {
  std::map<std::size_t, std::set<std::size_t>> edges_at;
  std::vector<std::size_t> pending;
  const auto attach = [&](std::size_t id) {
    for (const std::size_t end : {sketch.edges[id].a, sketch.edges[id].b}) {
      if (sketch.vertices[end].kind != Vertex::Kind::junction) continue;
      if (sketch.edges[id].a != sketch.edges[id].b) edges_at[end].insert(id);
      pending.push_back(end);
    }
  };
  const auto detach = [&](std::size_t id) {
    Edge edge = sketch.edges[id];
    for (const std::size_t end : {edge.a, edge.b}) {
      if (edges_at.contains(end) && edges_at[end].erase(id) > 0) pending.push_back(end);
    }
    sketch.edges[id].b = edge.a;
    return edge;
  };
  for (std::size_t id = 0; id < sketch.edges.size(); ++id) attach(id);
  while (!pending.empty()) {
    const std::size_t junction = pending.back();
    pending.pop_back();
    const std::set<std::size_t>& ids = edges_at[junction];
    if (ids.empty() || ids.size() > 2) continue;
    const std::size_t id = *ids.begin();
    const Edge first = detach(id);
    if (ids.empty()) continue;
    const Edge second = detach(*ids.begin());
    sketch.edges[id] = {first.across_from(junction), second.across_from(junction),
                        in_series(first.figures, second.figures), joined_labels(first.label, second.label)};
    attach(id);
  }
  erase_loops(sketch);
}

}  // namespace

void simplify(Sketch& sketch) {
  contract_idle_edges(sketch);
  fold_junctions(sketch);
}

void join_parts(Sketch& sketch, Notes& notes) {
  DisjointSets partition(sketch.vertices.size());
  for (const Edge& edge : sketch.edges) partition.unite(edge.a, edge.b);
  struct Part {
    std::size_t anchor;
    std::size_t size = 0;
  };
  std::map<std::size_t, Part> parts;
  for (std::size_t i = 0; i < sketch.vertices.size(); ++i) {
    if (sketch.vertices[i].kind == Vertex::Kind::junction) continue;
    Part& part = parts.try_emplace(partition.leader(i), Part{i}).first->second;
    ++part.size;
    // A host with a second link could not stay in its site's range.
    if (sketch.vertices[part.anchor].kind == Vertex::Kind::host &&
        sketch.vertices[i].kind != Vertex::Kind::host)
      part.anchor = i;
  }
  if (parts.size() < 2) return;
  const std::size_t hub =
      std::ranges::max_element(parts, {}, [](const auto& entry) { return entry.second.size; })->second.anchor;
  const std::string topic = fmt::format(
      "guessed: the network has {} parts that are not connected; made-up links with `state: down` join {} to",
      parts.size(), shown(sketch.vertices[hub].label));
  for (const auto& [leader, part] : parts) {
    if (part.anchor == hub) continue;
    sketch.edges.push_back({hub, part.anchor, {1ms, {1'000'000'000}}, "", "not in the file", false});
    notes.add(topic, shown(sketch.vertices[part.anchor].label));
  }
}

}  // namespace vgrid::importer
