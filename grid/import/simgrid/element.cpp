#include "grid/import/simgrid/element.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/text.h"

namespace vgrid::importer {
namespace {

std::string modern_name(const char* written) {
  static const std::map<std::string, std::string> renamed{
      {"as", "zone"},           {"asroute", "zoneroute"}, {"bypassasroute", "bypasszoneroute"},
      {"cpu", "host"},          {"network_link", "link"}, {"route_element", "link_ctn"},
      {"link:ctn", "link_ctn"}, {"name", "id"},           {"power", "speed"}};
  std::string name = lower_case(written);
  const auto found = renamed.find(name);
  return found == renamed.end() ? name : found->second;
}

}  // namespace

Element::Element(const Source& source, pugi::xml_node node)
    : source_(&source), node_(node), tag_(modern_name(node.name())) {}

std::vector<Element> Element::children() const {
  std::vector<Element> children;
  for (const pugi::xml_node child : node_) {
    if (child.type() == pugi::node_element) children.emplace_back(*source_, child);
  }
  return children;
}

std::string_view Element::text(std::string_view name) {
  for (const pugi::xml_attribute attribute : node_.attributes()) {
    if (modern_name(attribute.name()) != name) continue;
    read_.push_back(attribute);
    return attribute.value();
  }
  return {};
}

std::string Element::required(std::string_view name) {
  const std::string_view value = text(name);
  if (value.empty()) fail(fmt::format("the attribute {} is missing", name));
  return std::string(value);
}

void Element::fail(const std::string& message) const {
  source_->fail_at(node_, fmt::format("<{}>: {}", shown(node_.name()), message));
}

void Element::report_dropped(Notes& notes) const {
  const std::string_view id = node_.attribute("id").value();
  notes.add("dropped: elements that vgrid has no use for",
            fmt::format("<{}>{}{}", shown(node_.name()), id.empty() ? "" : " ", id.empty() ? "" : shown(id)));
}

void Element::report_unread_attributes(Notes& notes) const {
  for (const pugi::xml_attribute attribute : node_.attributes()) {
    if (*attribute.value() == '\0' || std::ranges::count(read_, attribute) > 0) continue;
    const bool profile = std::string_view(attribute.name()).ends_with("_file");
    const std::string_view id = node_.attribute("id").value();
    notes.add(profile ? "dropped: profiles, so the nominal values hold throughout"
                      : "dropped: attributes that vgrid has no use for",
              fmt::format("{} of {}", shown(attribute.name()), shown(id.empty() ? node_.name() : id)));
  }
}

}  // namespace vgrid::importer
