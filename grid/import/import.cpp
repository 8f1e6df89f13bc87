#include "grid/import/import.h"

#include <fmt/format.h>

#include "core/errors.h"
#include "core/text.h"
#include "grid/import/graph/graph.h"
#include "grid/import/graph/sketching.h"
#include "grid/import/reshape.h"
#include "grid/import/simgrid/comparison.h"
#include "grid/import/simgrid/reader.h"
#include "grid/import/simgrid/wiring.h"
#include "grid/import/writer.h"
#include "grid/limits.h"
#include "grid/load.h"

namespace vgrid::importer {
namespace {

struct Output {
  Layout layout;
  std::string text;
  Grid grid;
};

Output write_and_read_back(const Source& source, Sketch& sketch, Notes& notes) {
  try {
    join_parts(sketch, notes);
    Output output{lay_out(sketch, notes)};
    output.text = experiment_text(sketch, output.layout);
    if (output.text.size() > limits::kFileBytes) {
      throw InputError(fmt::format("its {} links make it larger than the limit of {} MiB",
                                   output.layout.links.size(), limits::kFileBytes >> 20));
    }
    output.grid = parse_experiment(output.text, "output").grid;
    return output;
  } catch (const InputError& error) {
    source.fail(fmt::format("no experiment file can hold this network: {}", error.what()));
  }
}

std::string import_platform(const Source& source, pugi::xml_node root, Notes& notes) {
  const Platform platform = read_platform(source, root, notes);
  Sketch sketch = wire_platform(platform, notes);
  simplify(sketch);
  const Output output = write_and_read_back(source, sketch, notes);
  compare_routes(platform, output.layout, output.grid, notes);
  return output.text;
}

std::string import_graph(const Source& source, const Graph& graph, std::size_t hosts_per_site, Notes& notes) {
  Sketch sketch = sketch_graph(source, graph, hosts_per_site, notes);
  return write_and_read_back(source, sketch, notes).text;
}

}  // namespace

Imported import_file(const std::filesystem::path& file, std::optional<std::size_t> hosts_per_site) {
  const Source source(file);
  if (trimmed(source.text).empty()) source.fail("the file is empty");
  Notes notes;
  std::string text;
  const std::string extension = lower_case(file.extension().string());
  const bool named_as_xml = extension == ".xml" || extension == ".graphml";
  if (!trimmed(source.text).starts_with('<') && (!named_as_xml || looks_like_gml(source.text))) {
    if (extension != ".gml" && !looks_like_gml(source.text)) {
      source.fail("not SimGrid XML, GraphML or GML; if it is compressed, unpack it first");
    }
    text = import_graph(source, read_gml(source, notes), hosts_per_site.value_or(1), notes);
    return {text, notes.text()};
  }
  const pugi::xml_document document = source.parse_xml();
  const pugi::xml_node root = document.document_element();
  if (tag_of(root) == "graphml") {
    text = import_graph(source, read_graphml(source, root, notes), hosts_per_site.value_or(1), notes);
  } else if (tag_of(root) != "platform" && tag_of(root) != "platform_description") {
    source.fail_at(root, fmt::format("the root element is {}, and neither SimGrid's platform nor graphml",
                                     shown(root.name())));
  } else if (hosts_per_site) {
    source.fail("--hosts-per-site is for graphs; a SimGrid platform lists its own hosts");
  } else {
    text = import_platform(source, root, notes);
  }
  return {text, notes.text()};
}

}  // namespace vgrid::importer
