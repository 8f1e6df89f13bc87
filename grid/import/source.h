// The file to import, as UTF-8 text, and as XML that knows its lines.
#pragma once

#include <filesystem>
#include <optional>
#include <pugixml.hpp>
#include <string>

namespace vgrid::importer {

struct Source {
  explicit Source(const std::filesystem::path& file);

  [[noreturn]] void fail(const std::string& message) const;
  [[noreturn]] void fail_at(std::size_t offset, const std::string& message) const;
  [[noreturn]] void fail_at(pugi::xml_node node, const std::string& message) const;

  /// Refuses elements that nest past the limit, so that readers may recurse.
  pugi::xml_document parse_xml() const;

  std::filesystem::path path;
  std::string text;
};

/// An element's name in lower case, without its namespace.
std::string tag_of(pugi::xml_node node);

/// The finite number that `text` starts with, which is then taken off it.
std::optional<double> take_number(std::string_view& text);
/// Nothing unless all of `text` is a finite number.
std::optional<double> as_number(std::string_view text);

}  // namespace vgrid::importer
