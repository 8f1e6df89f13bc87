// A YAML document as a tree that remembers lines, with aliases and `<<` merges resolved.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/errors.h"

namespace vgrid::yaml {

struct Tree;
using TreePtr = std::shared_ptr<const Tree>;

struct Entry {
  TreePtr key;  ///< Null in a list.
  TreePtr value;
};

struct Tree {
  enum class Kind { null, text, list, map };
  Kind kind = Kind::null;
  int line = 1;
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

TreePtr text_tree(std::string text, int line);

/// A fault at a line of the experiment file. The loader adds the file's name.
struct LineError : InputError {
  LineError(int at, const std::string& message) : InputError(message), line(at) {}
  int line;
};

TreePtr parse(std::string text);

}  // namespace vgrid::yaml
