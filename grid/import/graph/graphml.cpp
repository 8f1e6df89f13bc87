// Reads GraphML. igraph's reader is not used, as it tells no lines and refuses files whose keys repeat a
// name.
#include <fmt/format.h>

#include <unordered_map>

#include "core/text.h"
#include "grid/import/graph/graph.h"
#include "grid/limits.h"

namespace vgrid::importer {
namespace {

class GraphMlReader {
 public:
  GraphMlReader(const Source& source, Notes& notes) : source_(source), notes_(notes) {}

  Graph read(pugi::xml_node root) {
    for (const pugi::xml_node child : root) {
      if (tag_of(child) == "key") read_key(child);
    }
    bool first = true;
    for (const pugi::xml_node child : root) {
      if (tag_of(child) != "graph") continue;
      if (first) read_graph(child);
      if (!first) notes_.add("dropped: all graphs of the file but the first");
      first = false;
    }
    for (const pugi::xml_node edge : edges_) read_edge(edge);
    return std::move(graph_);
  }

 private:
  void read_key(pugi::xml_node key) {
    const char* id = key.attribute("id").value();
    const std::string name =
        lower_case(key.attribute("attr.name").as_string(key.attribute("yfiles.type").as_string(id)));
    names_[id] = name;
    const std::string domain = lower_case(key.attribute("for").as_string("all"));
    for (const pugi::xml_node child : key) {
      const std::string value(trimmed(child.text().get()));
      if (tag_of(child) != "default" || value.empty()) continue;
      if (domain == "node" || domain == "all") node_defaults_[name] = {value};
      if (domain == "edge" || domain == "all") edge_defaults_[name] = {value};
    }
  }

  Attributes attributes_of(pugi::xml_node element, Attributes attributes) {
    for (const pugi::xml_node data : element) {
      if (tag_of(data) != "data") continue;
      const std::string key = data.attribute("key").value();
      const std::string name = names_.contains(key) ? names_[key] : lower_case(key);
      const std::string value(trimmed(data.text().get()));
      if (!value.empty()) attributes[name] = {value};
      // yEd keeps the label among the graphics.
      const pugi::xml_node label =
          data.find_node([](pugi::xml_node node) { return tag_of(node) == "nodelabel"; });
      if (*label.text().get() != '\0') attributes.try_emplace("label", Attribute{label.text().get()});
    }
    for (const auto& [name, attribute] : attributes)
      bytes_ += sizeof(attribute) + name.size() + attribute.text.size();
    if (bytes_ > limits::kTextBytes) {
      source_.fail_at(element, fmt::format("with their defaults, the attributes pass the limit of {} MiB",
                                           limits::kTextBytes >> 20));
    }
    return attributes;
  }

  void read_graph(pugi::xml_node graph) {
    for (const pugi::xml_node child : graph) {
      const std::string tag = tag_of(child);
      if (tag == "node") read_node(child);
      if (tag == "edge" || tag == "hyperedge") edges_.push_back(child);
      if (edges_.size() > kMostEdges)
        source_.fail_at(child, fmt::format("past the limit of {} edges", kMostEdges));
    }
  }

  std::size_t add_node(pugi::xml_node element, const std::string& id, Attributes attributes) {
    if (graph_.nodes.size() == limits::kSitesAndRouters) {
      source_.fail_at(element,
                      fmt::format("past the limit of {} sites and routers", limits::kSitesAndRouters));
    }
    graph_.nodes.push_back({id, std::move(attributes), element.offset_debug()});
    return graph_.nodes.size() - 1;
  }

  void read_node(pugi::xml_node node) {
    const std::string id = node.attribute("id").value();
    if (id.empty()) source_.fail_at(node, "a node has no id");
    if (!numbers_.emplace(id, add_node(node, id, attributes_of(node, node_defaults_))).second) {
      source_.fail_at(node, fmt::format("two nodes have the id {}", shown(id)));
    }
    for (const pugi::xml_node child : node) {
      if (tag_of(child) != "graph") continue;
      notes_.add("changed: the nodes inside a node stand beside it, for", shown(id));
      read_graph(child);
    }
  }

  std::size_t node_named(pugi::xml_node element, const char* attribute) const {
    const char* id = element.attribute(attribute).value();
    const auto found = numbers_.find(id);
    if (found == numbers_.end()) {
      source_.fail_at(element,
                      fmt::format("an edge's {} is {}, and no node has this id", attribute, shown(id)));
    }
    return found->second;
  }

  void read_edge(pugi::xml_node edge) {
    if (tag_of(edge) == "edge") {
      const bool directed = lower_case(edge.parent().attribute("edgedefault").value()) == "directed";
      graph_.edges.push_back({node_named(edge, "source"), node_named(edge, "target"),
                              edge.attribute("directed").as_bool(directed),
                              attributes_of(edge, edge_defaults_), edge.offset_debug()});
      return;
    }
    const std::size_t middle = add_node(edge, edge.attribute("id").as_string("hyperedge"), {});
    graph_.nodes[middle].is_hyperedge = true;
    notes_.add("changed: a hyperedge is a router, with a link of its attributes to each end",
               shown(graph_.nodes[middle].id));
    const Attributes attributes = attributes_of(edge, edge_defaults_);
    for (const pugi::xml_node end : edge) {
      if (tag_of(end) != "endpoint") continue;
      graph_.edges.push_back(
          {node_named(end, "node"), middle, false, attributes_of(end, attributes), end.offset_debug()});
    }
  }

  const Source& source_;
  Notes& notes_;
  Graph graph_;
  /// Of the attributes, under their keys' ids.
  std::unordered_map<std::string, std::string> names_;
  Attributes node_defaults_;
  Attributes edge_defaults_;
  std::unordered_map<std::string, std::size_t> numbers_;
  /// They may come before their nodes, so they are read last.
  std::vector<pugi::xml_node> edges_;
  std::size_t bytes_ = 0;
};

}  // namespace

Graph read_graphml(const Source& source, pugi::xml_node root, Notes& notes) {
  return GraphMlReader(source, notes).read(root);
}

}  // namespace vgrid::importer
