// Typed reading of a YAML tree. Every complaint names the line and the key.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "grid/yaml/tree.h"

namespace vgrid::yaml {

class Value {
 public:
  explicit Value(const TreePtr& tree, std::string path = "")
      : Value(tree, std::move(path), "", {tree->place.file}) {}
  Value(TreePtr tree, std::string path, std::string key, Place place)
      : tree_(std::move(tree)), path_(std::move(path)), key_(std::move(key)), place_(std::move(place)) {}

  const TreePtr& tree() const { return tree_; }
  /// The keys that lead to it, as in `jobs.fetch.run`.
  const std::string& path() const { return path_; }
  /// The key under which this value stands.
  const std::string& key() const { return key_; }
  bool is(Tree::Kind kind) const { return tree_->kind == kind; }

  [[noreturn]] void fail(const std::string& message) const;

  const std::string& text() const;
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  /// A path on the machine. A relative one starts from the folder of the file in which it is written.
  std::filesystem::path file_path() const;
  /// The position of this value among `words`, in any letter case.
  std::size_t choice(const std::vector<std::string>& words) const;

  /// Returns `action()`, and blames this value for an InputError that it throws.
  template <class Action>
  auto blame(Action action) const {
    try {
      return action();
    } catch (const LineError&) {
      throw;
    } catch (const InputError& error) {
      fail(error.what());
    }
  }

  template <class Parser>
  auto parsed(Parser parser) const {
    return blame([&] { return parser(text()); });
  }

  /// The items of a list. A single value is a list of one.
  std::vector<Value> items() const;
  /// The same, with the items of lists within it, as where a component lists several parameters.
  std::vector<Value> flat_items() const;
  /// The values of a mapping, in the order written. A repeated key is refused.
  std::vector<Value> entries() const;

 private:
  TreePtr tree_;
  std::string path_;
  std::string key_;
  Place place_;
};

/// A mapping with a fixed set of keys, in any letter case.
class Fields {
 public:
  Fields(const Value& map, const std::vector<std::string>& known);

  std::optional<Value> find(std::string_view key) const;
  Value require(std::string_view key) const;
  /// The entries of the mapping under `key`, if there is one.
  std::vector<Value> entries(std::string_view key) const;
  std::vector<Value> items(std::string_view key) const;

  /// Sets `field` if the key is there.
  template <class Field, class Parser>
  void read(std::string_view key, Field& field, Parser parser) const {
    if (const auto value = find(key)) field = value->parsed(parser);
  }

 private:
  Value map_;
  std::vector<Value> values_;
};

}  // namespace vgrid::yaml
