// Fills `$<...>` in, after parsing, so that a variable's text can never change the file's structure.
#pragma once

#include <map>
#include <set>

#include "grid/yaml/value.h"

namespace vgrid::yaml {

class Variables {
 public:
  void define(const Value& definition);
  /// Gives a defined variable another value, written as `NAME=VALUE`.
  void assign(const std::string& assignment);

  /// Gives a variable a value in which nothing more is filled in.
  void give(const std::string& name, TreePtr value);

  TreePtr fill(const Value& value);
  TreePtr value_of(std::string_view name);

 private:
  std::string text_of(std::string_view name);
  std::string fill_text(std::string_view text);
  std::vector<std::string> names() const;

  std::map<std::string, Value, std::less<>> definitions_;
  std::map<std::string, TreePtr, std::less<>> filled_;
  std::set<std::string> being_filled_;
  std::size_t bytes_made_ = 0;
};

/// The text that `Variables::fill` turns into `text`.
std::string escape_variables(std::string_view text);

}  // namespace vgrid::yaml
