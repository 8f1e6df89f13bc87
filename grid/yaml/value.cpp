#include "grid/yaml/value.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <unordered_map>

#include "core/text.h"

namespace vgrid::yaml {

void Value::fail(const std::string& message) const {
  throw LineError(place_, path_.empty() ? message : path_ + ": " + message);
}

const std::string& Value::text() const {
  if (is(Tree::Kind::null)) fail("has no value");
  if (!is(Tree::Kind::text)) fail("must be a single value; if it is text, put it in quotes");
  return tree_->text;
}

std::int64_t Value::integer(std::int64_t least, std::int64_t most) const {
  const std::string_view digits = trimmed(text());
  std::int64_t number = 0;
  const auto [rest, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc() || rest != digits.end() || number < least || number > most) {
    fail(fmt::format("\"{}\" is not a whole number from {} to {}", digits, least, most));
  }
  return number;
}

std::filesystem::path Value::file_path() const { return tree_->place.file->parent_path() / text(); }

std::size_t Value::choice(const std::vector<std::string>& words) const {
  const auto found = std::ranges::find(words, lower_case(trimmed(text())));
  if (found == words.end())
    fail(fmt::format("unknown value \"{}\"{}", text(), nearest_or_all(text(), words)));
  return found - words.begin();
}

std::vector<Value> Value::items() const {
  if (is(Tree::Kind::null)) return {};
  if (!is(Tree::Kind::list)) return {*this};
  std::vector<Value> items;
  for (const Entry& entry : tree_->entries) items.emplace_back(entry.value, path_, key_, entry.value->place);
  return items;
}

std::vector<Value> Value::flat_items() const {
  if (!is(Tree::Kind::list)) return items();
  std::vector<Value> flat;
  for (const Value& item : items()) std::ranges::move(item.flat_items(), std::back_inserter(flat));
  return flat;
}

std::vector<Value> Value::entries() const {
  if (is(Tree::Kind::null)) return {};
  if (!is(Tree::Kind::map)) fail("must be a mapping of `key: value` pairs");
  std::vector<Value> values;
  std::unordered_map<std::string_view, int> seen;
  for (const Entry& entry : tree_->entries) {
    const std::string& key = entry.key->text;
    // A component's parameter is to be mended where its user wrote it.
    const bool passed_in = entry.value->place.file != entry.key->place.file;
    const Value& value = values.emplace_back(entry.value, path_.empty() ? key : path_ + "." + key, key,
                                             passed_in ? entry.value->place : entry.key->place);
    const auto [first, fresh] = seen.emplace(key, entry.key->place.line);
    if (!fresh) value.fail(fmt::format("repeated key \"{}\" (first on line {})", key, first->second));
  }
  return values;
}

Fields::Fields(const Value& map, const std::vector<std::string>& known) : map_(map) {
  for (Value& value : map.entries()) {
    const std::string key = lower_case(value.key());
    if (std::ranges::count(known, key) == 0) {
      const bool glued = key.find(':') != std::string::npos;
      value.fail(fmt::format(
          "unknown key \"{}\"{}", value.key(),
          glued ? "; put a plain space, not a no-break space, after the colon" : nearest_or_all(key, known)));
    }
    if (find(key)) value.fail(fmt::format("repeated key \"{}\"", key));
    values_.push_back(std::move(value));
  }
}

std::optional<Value> Fields::find(std::string_view key) const {
  for (const Value& value : values_) {
    if (lower_case(value.key()) == key) return value;
  }
  return std::nullopt;
}

Value Fields::require(std::string_view key) const {
  auto value = find(key);
  if (!value) map_.fail(fmt::format("the key \"{}\" is missing", key));
  return *value;
}

std::vector<Value> Fields::entries(std::string_view key) const {
  const auto value = find(key);
  return value ? value->entries() : std::vector<Value>();
}

std::vector<Value> Fields::items(std::string_view key) const {
  const auto value = find(key);
  return value ? value->flat_items() : std::vector<Value>();
}

}  // namespace vgrid::yaml
