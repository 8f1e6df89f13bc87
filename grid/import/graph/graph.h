// A graph as GraphML and GML have it: nodes and edges with attributes, whose meaning is left to others.
#pragma once

#include <map>
#include <vector>

#include "grid/import/notes.h"
#include "grid/import/source.h"
#include "grid/limits.h"

namespace vgrid::importer {

/// A link takes at least ten values of an experiment file.
constexpr std::size_t kMostEdges = limits::kValues / 10;

struct Attribute {
  std::string text;
  /// GML has it, or the same attribute elsewhere, in quotes.
  bool quoted = false;
};

/// Under names in lower case. None is empty.
using Attributes = std::map<std::string, Attribute>;

struct Graph {
  struct Node {
    std::string id;
    Attributes attributes;
    std::optional<std::size_t> offset;  ///< In the file, where that is known.
    /// No node of the file, but the middle of one of GraphML's hyperedges.
    bool is_hyperedge = false;
  };
  struct Edge {
    std::size_t source;
    std::size_t target;
    bool directed;
    Attributes attributes;
    std::optional<std::size_t> offset;
  };
  std::vector<Node> nodes;
  std::vector<Edge> edges;
};

Graph read_graphml(const Source& source, pugi::xml_node root, Notes& notes);

bool looks_like_gml(std::string_view text);
Graph read_gml(const Source& source, Notes& notes);

}  // namespace vgrid::importer
