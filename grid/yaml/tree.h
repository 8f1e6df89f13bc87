// A YAML document as a tree that remembers lines, with aliases and `<<` merges resolved.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <filesystem>
#include "core/errors.h"

namespace vgrid::yaml {

/// Where something is written.
struct Place {
  std::shared_ptr<const std::filesystem::path> file;
  int line = 1;
};

struct Tree;
using TreePtr = std::shared_ptr<const Tree>;

struct Entry {
  TreePtr key;  ///< Null in a list.
  TreePtr value;
};

struct Tree {
  enum class Kind { null, text, list, map };
  Kind kind = Kind::null;
  Place place;
  std::string text;
  std::vector<Entry> entries;

  // What the tree would hold if nothing in it were shared.
  std::size_t values = 1;
  std::size_t bytes = 0;
  std::size_t depth = 1;

  /// A `<<` without quotes.
  bool asks_merge = false;

  /// Refuses to grow past the limits.
  void add(Entry entry);
};

TreePtr text_tree(std::string text, Place place);

/// A fault whose message names its file and line.
struct LineError : InputError {
  LineError(const Place& place, const std::string& message);
};

TreePtr parse(std::string text, const std::filesystem::path& file);

}  // namespace vgrid::yaml
