// Turns a file's labels into names that vgrid accepts.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace vgrid::importer {

/// `label` in Latin letters, digits, - and _. Empty if nothing of it is left.
std::string plain_name(std::string_view label);

/// Names that differ from each other, and from the reserved ones, in any letter case.
class NameSpace {
 public:
  /// `wanted`, cut to `length` and numbered if it is taken.
  std::string claim(const std::string& wanted, std::size_t length);
  void reserve(const std::string& name);

 private:
  /// For each name that is taken, the last number tried after it.
  std::unordered_map<std::string, std::size_t> taken_{{"all", 1}, {"localhost", 1}};
};

}  // namespace vgrid::importer
