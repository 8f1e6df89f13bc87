// Reads GML with igraph.
#include <fmt/format.h>
#include <igraph.h>
#include <unicode/unistr.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <memory>

#include "core/errors.h"
#include "core/text.h"
#include "grid/import/graph/graph.h"
#include "grid/limits.h"

namespace vgrid::importer {
namespace {

/// Where each node and edge starts. igraph does not tell.
struct Outline {
  std::vector<std::size_t> nodes;
  std::vector<std::size_t> edges;
  /// The file with spaces for its comments, which igraph allows only at the very start of a line.
  std::string text;
};

/// Also refuses what would cost igraph too much: it recurses into lists, rescans long tokens, and gives every
/// node every attribute.
Outline outline_of(const Source& source) {
  constexpr std::size_t kMostCells = 10 * limits::kValues;
  constexpr std::size_t kLongestToken = 64 << 10;
  const std::string_view text = source.text;
  Outline outline{.text = source.text};
  std::unordered_set<std::string_view> keys;
  std::string_view key;
  std::size_t depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = at;
    if (text[at] == '"' || text[at] == '#') {
      at = std::min(text.find(text[at] == '"' ? '"' : '\n', at + 1), text.size());
      if (text[start] == '#') outline.text.replace(start, at - start, at - start, ' ');
    } else if (std::isalnum(static_cast<unsigned char>(text[at]))) {
      while (at + 1 < text.size() &&
             (std::isalnum(static_cast<unsigned char>(text[at + 1])) || text[at + 1] == '_'))
        ++at;
      key = text.substr(start, at + 1 - start);
      if (depth == 2 && std::isalpha(static_cast<unsigned char>(key[0]))) keys.insert(key);
    } else if (text[at] == ']' && depth > 0) {
      --depth;
    } else if (text[at] == '[') {
      if (depth == 1 && key == "node") outline.nodes.push_back(at);
      if (depth == 1 && key == "edge") outline.edges.push_back(at);
      if (++depth > limits::kNesting)
        source.fail_at(at, fmt::format("nested deeper than the limit of {}", limits::kNesting));
    }
    if (at - start > kLongestToken) {
      source.fail_at(
          start,
          fmt::format("a word or string is longer than the limit of {} KiB, or lacks its closing quote",
                      kLongestToken >> 10));
    }
    if (outline.edges.size() > kMostEdges)
      source.fail_at(at, fmt::format("past the limit of {} edges", kMostEdges));
    if (outline.nodes.size() > limits::kSitesAndRouters) {
      source.fail_at(at, fmt::format("past the limit of {} sites and routers", limits::kSitesAndRouters));
    }
    if (keys.size() * (outline.nodes.size() + outline.edges.size()) > kMostCells) {
      source.fail_at(at, fmt::format("too many different attributes: {}", keys.size()));
    }
  }
  return outline;
}

/// igraph leaves numeric references such as `&#233;`, in which networkx writes all letters outside ASCII.
std::string with_references_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; (at = text.find("&#")) != std::string_view::npos;) {
    decoded += text.substr(0, at);
    text.remove_prefix(at + 2);
    const bool hex = text.starts_with('x');
    UChar32 code = 0;
    const auto [rest, error] = std::from_chars(text.begin() + (hex ? 1 : 0), text.end(), code, hex ? 16 : 10);
    if (error == std::errc() && rest != text.end() && *rest == ';') {
      icu::UnicodeString(code).toUTF8String(decoded);
      text = {rest + 1, text.end()};
    } else {
      decoded += "&#";
    }
  }
  return decoded += text;
}

class IgraphFile {
 public:
  IgraphFile(const Source& source, std::string text, Notes& notes) {
    // igraph's handlers take no context.
    static std::string complaint;
    static std::vector<std::string> warnings;
    igraph_set_attribute_table(&igraph_cattribute_table);
    igraph_set_error_handler([](const char* reason, const char*, int, igraph_error_t) {
      if (complaint.empty()) complaint = reason;
      IGRAPH_FINALLY_FREE();
    });
    igraph_set_warning_handler([](const char* reason, const char*, int) { warnings.emplace_back(reason); });
    const std::unique_ptr<FILE, int (*)(FILE*)> stream(fmemopen(text.data(), text.size(), "r"), std::fclose);
    if (!stream) throw_errno("read from memory");
    if (igraph_read_graph_gml(&graph_, stream.get()) != IGRAPH_SUCCESS)
      source.fail("not valid GML: " + complaint);
    for (const std::string& warning : warnings) {
      if (warning.find("entities") == std::string::npos)
        notes.add("dropped: by the GML parser", fmt::format("{:?}", warning));
    }
  }
  IgraphFile(const IgraphFile&) = delete;
  ~IgraphFile() { igraph_destroy(&graph_); }

  Graph contents() const {
    Graph graph;
    graph.nodes.resize(igraph_vcount(&graph_));
    for (igraph_integer_t i = 0; i < igraph_ecount(&graph_); ++i) {
      graph.edges.push_back({static_cast<std::size_t>(IGRAPH_FROM(&graph_, i)),
                             static_cast<std::size_t>(IGRAPH_TO(&graph_, i)), igraph_is_directed(&graph_)});
      // igraph keeps the higher end of an undirected edge first.
      if (Graph::Edge& edge = graph.edges.back(); !edge.directed) std::swap(edge.source, edge.target);
    }
    Columns of_nodes;
    Columns of_edges;
    igraph_cattribute_list(&graph_, nullptr, nullptr, &of_nodes.names, &of_nodes.types, &of_edges.names,
                           &of_edges.types);
    fill(graph.nodes, of_nodes, igraph_cattribute_VAN, igraph_cattribute_VAS);
    fill(graph.edges, of_edges, igraph_cattribute_EAN, igraph_cattribute_EAS);
    return graph;
  }

 private:
  struct Columns {
    Columns() {
      igraph_strvector_init(&names, 0);
      igraph_vector_int_init(&types, 0);
    }
    Columns(const Columns&) = delete;
    ~Columns() {
      igraph_strvector_destroy(&names);
      igraph_vector_int_destroy(&types);
    }
    igraph_strvector_t names;
    igraph_vector_int_t types;
  };

  void fill(auto& items, const Columns& columns, auto number_at, auto text_at) const {
    for (igraph_integer_t column = 0; column < igraph_strvector_size(&columns.names); ++column) {
      const char* name = igraph_strvector_get(&columns.names, column);
      for (std::size_t i = 0; i < items.size(); ++i) {
        Attribute value;
        if (VECTOR(columns.types)[column] == IGRAPH_ATTRIBUTE_STRING) {
          value = {with_references_decoded(trimmed(text_at(&graph_, name, i))), true};
        } else if (const double number = number_at(&graph_, name, i); !std::isnan(number)) {
          value = {fmt::format("{}", number)};
        }
        if (!value.text.empty()) items[i].attributes[lower_case(name)] = value;
      }
    }
  }

  igraph_t graph_;
};

}  // namespace

bool looks_like_gml(std::string_view text) {
  for (std::size_t at = 0; (at = text.find("graph")) != std::string_view::npos;) {
    text.remove_prefix(at + std::string_view("graph").size());
    if (const std::size_t next = text.find_first_not_of(" \t\r\n"); next < text.size() && text[next] == '[')
      return true;
  }
  return false;
}

Graph read_gml(const Source& source, Notes& notes) {
  const Outline outline = outline_of(source);
  Graph graph = IgraphFile(source, outline.text, notes).contents();
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
    Graph::Node& node = graph.nodes[i];
    node.id = node.attributes.contains("id") ? node.attributes["id"].text : std::to_string(i);
    if (i < outline.nodes.size()) node.offset = outline.nodes[i];
  }
  for (std::size_t i = 0; i < std::min(graph.edges.size(), outline.edges.size()); ++i) {
    graph.edges[i].offset = outline.edges[i];
  }
  return graph;
}

}  // namespace vgrid::importer
