#include "grid/import/graph/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "grid/import/graph/fields.h"
#include "grid/import/graph/measures.h"

namespace vgrid::importer {
namespace {

double loss_in(GraphFields& fields) {
  return fields
      .parsed({"packet_loss", "packetloss"}, [](const Attribute& value) { return graph_loss(value.text); })
      .value_or(0);
}

std::optional<Place> place_in(GraphFields& fields, const std::string& label, Notes& notes) {
  const Attribute* north = fields.find({"latitude", "lat"});
  const Attribute* east = fields.find({"longitude", "lon", "lng", "long"});
  if (!north && !east) return std::nullopt;
  const double latitude = as_number(north ? north->text : "").value_or(INFINITY);
  const double longitude = as_number(east ? east->text : "").value_or(INFINITY);
  if (std::abs(latitude) <= 90 && std::abs(longitude) <= 360) return place_at(latitude, longitude);
  notes.add("dropped: coordinates that are not two numbers of degrees, of", shown(label));
  return std::nullopt;
}

std::optional<BothWays<BitRate>> host_bandwidth_in(GraphFields& fields) {
  const auto rate = [&](const char* name, const char* earlier_name, const char* graphml_name) {
    if (const auto bits = fields.parsed({name, earlier_name},
                                        [](const Attribute& value) { return graph_rate(value.text, 1); })) {
      return bits;
    }
    return fields.parsed({graphml_name},
                         [](const Attribute& value) { return graph_rate(value.text, 8 * 1024); });
  };
  const auto up = rate("host_bandwidth_up", "bandwidth_up", "bandwidthup");
  const auto down = rate("host_bandwidth_down", "bandwidth_down", "bandwidthdown");
  if (!up && !down) return std::nullopt;
  return {{up ? *up : *down, down ? *down : *up}};
}

std::optional<Duration> time_in(GraphFields& fields, std::initializer_list<const char*> names, Notes& notes) {
  return fields.parsed(names, [&](const Attribute& value) {
    if (as_number(value.text).value_or(0) != 0) {
      notes.add("guessed: a time with no unit counts milliseconds, as in Shadow's GraphML");
    }
    return graph_time(value);
  });
}

void read_bandwidth(GraphFields& fields, Survey::Edge& edge, Notes& notes) {
  const auto raw = fields.parsed({"linkspeedraw"}, [](const Attribute& value) {
    return as_number(value.text) == 0 ? std::nullopt : std::optional(graph_rate(value.text, 1));
  });
  const Attribute* speed = fields.find({"linkspeed"});
  const Attribute* units = fields.find({"linkspeedunits"});
  const std::array labels{fields.find({"linklabel"}), fields.find({"linktype"}), fields.find({"linknote"})};
  if (raw) edge.bandwidth = *raw;
  if (!edge.bandwidth && speed && units) edge.bandwidth = rate_in_label(speed->text + " " + units->text);
  if (edge.bandwidth) return;
  edge.bandwidth =
      fields
          .parsed({"bandwidth", "capacity"},
                  [&](const Attribute& value) -> std::optional<BitRate> {
                    if (!as_number(value.text)) return graph_rate(value.text, 1);
                    notes.add("dropped: bandwidths of edges that have no unit; write them like \"100 Mbit\"");
                    return std::nullopt;
                  })
          .value_or(std::nullopt);
  for (const Attribute* label : labels) {
    if (edge.bandwidth || !label) continue;
    edge.bandwidth = rate_in_label(label->text);
    if (edge.bandwidth) {
      notes.add("guessed: bandwidth from a link's label",
                fmt::format("{} as {}", shown(label->text), bandwidth_text(*edge.bandwidth)));
    } else {
      notes.add("dropped: labels of links that name no speed", shown(label->text));
    }
  }
}

}  // namespace

Survey survey_graph(const Source& source, const Graph& graph, Notes& notes) {
  Survey survey;
  for (const Graph::Node& node : graph.nodes) {
    GraphFields fields(source, node.attributes, node.offset, "node " + shown(node.id));
    const Attribute* named = fields.find({"label", "name"});
    const std::string label = named ? named->text : as_number(node.id) ? "site" + node.id : node.id;
    const Attribute* hyperedge = fields.find({"hyperedge"});
    if (hyperedge && (as_number(hyperedge->text) == 1 || lower_case(hyperedge->text) == "true")) {
      notes.add("changed: hyperedge nodes, which only mark where lines meet, are sites like any other",
                shown(label));
    }
    survey.nodes.push_back({label, host_bandwidth_in(fields), loss_in(fields)});
    survey.places.push_back(place_in(fields, label, notes));
    fields.report_unread(notes, "dropped: attributes of nodes");
  }
  for (const Graph::Edge& edge : graph.edges) {
    GraphFields fields(source, edge.attributes, edge.offset,
                       "edge " + survey.title(edge.source, edge.target));
    Survey::Edge& stated = survey.edges.emplace_back();
    stated.latency = time_in(fields, {"latency", "delay"}, notes);
    stated.jitter = time_in(fields, {"jitter"}, notes).value_or(0s);
    if (stated.jitter > 0s) notes.add("changed: vgrid applies the jitter that Shadow reads and ignores");
    stated.loss = loss_in(fields);
    read_bandwidth(fields, stated, notes);
    fields.report_unread(notes, "dropped: attributes of edges");
  }
  const auto has_packet_loss = [](const Graph::Edge& edge) {
    return edge.attributes.contains("packet_loss") || edge.attributes.contains("packetloss");
  };
  survey.like_shadow =
      std::ranges::any_of(survey.nodes,
                          [](const Survey::Node& node) { return node.host_bandwidth.has_value(); }) ||
      (std::ranges::any_of(graph.edges, has_packet_loss) &&
       std::ranges::none_of(survey.edges,
                            [](const Survey::Edge& edge) { return edge.bandwidth.has_value(); }));
  return survey;
}

}  // namespace vgrid::importer
