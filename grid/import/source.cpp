#include "grid/import/source.h"

#include <fmt/format.h>
#include <unicode/ucnv.h>
#include <unicode/unistr.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/errors.h"
#include "core/text.h"
#include "grid/components/library.h"
#include "grid/limits.h"

namespace vgrid::importer {
namespace {

std::string to_utf8(const std::string& bytes) {
  UErrorCode status = U_ZERO_ERROR;
  const auto size = static_cast<std::int32_t>(bytes.size());
  std::int32_t mark = 0;
  const char* charset = ucnv_detectUnicodeSignature(bytes.data(), size, &mark, &status);
  std::string text;
  icu::UnicodeString(bytes.data() + mark, size - mark, charset ? charset : "UTF-8").toUTF8String(text);
  if (charset || text == bytes) return text;
  // The encoding that GML prescribes, and that older XML files declare.
  text.clear();
  return icu::UnicodeString(bytes.data(), size, "ISO-8859-1").toUTF8String(text);
}

struct DepthCheck : pugi::xml_tree_walker {
  bool for_each(pugi::xml_node& node) override {
    last = node;
    return static_cast<std::size_t>(depth()) < limits::kNesting;
  }
  pugi::xml_node last;
};

}  // namespace

Source::Source(const std::filesystem::path& file) : path(file), text(to_utf8(read_source(file))) {
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
}

void Source::fail(const std::string& message) const { throw InputError(path.string() + ": " + message); }

void Source::fail_at(std::size_t offset, const std::string& message) const {
  const auto line = 1 + std::ranges::count(std::string_view(text).substr(0, offset), '\n');
  throw InputError(fmt::format("{}:{}: {}", path.string(), line, message));
}

void Source::fail_at(pugi::xml_node node, const std::string& message) const {
  fail_at(node.offset_debug(), message);
}

pugi::xml_document Source::parse_xml() const {
  pugi::xml_document document;
  const auto result =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (!result) fail_at(result.offset, "not valid XML: " + lower_case(result.description()));
  if (DepthCheck check; !document.traverse(check)) {
    fail_at(check.last, fmt::format("nested deeper than the limit of {}", limits::kNesting));
  }
  if (const pugi::xml_node second = document.document_element().next_sibling()) {
    fail_at(second, "not valid XML: a second root element");
  }
  return document;
}

std::string tag_of(pugi::xml_node node) {
  const std::string_view name = node.name();
  return lower_case(name.substr(name.find(':') + 1));
}

std::optional<double> take_number(std::string_view& text) {
  text = trimmed(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || !std::isfinite(number)) return std::nullopt;
  text = trimmed({rest, text.end()});
  return number;
}

std::optional<double> as_number(std::string_view text) {
  const auto number = take_number(text);
  return text.empty() ? number : std::nullopt;
}

}  // namespace vgrid::importer
