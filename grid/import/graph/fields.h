// The attributes of one node or edge. It remembers which were read, so that the rest can be reported.
#pragma once

#include <set>

#include "core/errors.h"
#include "grid/import/graph/graph.h"

namespace vgrid::importer {

class GraphFields {
 public:
  /// `title` names the node or edge in messages.
  GraphFields(const Source& source, const Attributes& attributes, std::optional<std::size_t> offset,
              std::string title)
      : source_(source), attributes_(attributes), offset_(offset), title_(std::move(title)) {}

  /// The first of `names` that it has, or null.
  const Attribute* find(std::initializer_list<const char*> names) {
    for (const char* name : names) {
      const auto found = attributes_.find(name);
      if (found == attributes_.end()) continue;
      read_.insert(last_ = name);
      return &found->second;
    }
    return nullptr;
  }

  template <class Parser>
  auto parsed(std::initializer_list<const char*> names, Parser parse)
      -> std::optional<decltype(parse(Attribute{}))> {
    const Attribute* value = find(names);
    if (!value) return std::nullopt;
    try {
      return parse(*value);
    } catch (const InputError& error) {
      const std::string message = title_ + ": " + last_ + " " + shown(value->text) + ": " + error.what();
      if (offset_) source_.fail_at(*offset_, message);
      source_.fail(message);
    }
  }

  void report_unread(Notes& notes, const std::string& topic) const {
    for (const auto& [name, value] : attributes_) {
      if (!read_.contains(name) && name != "id" && name != "key") notes.add(topic, shown(name));
    }
  }

 private:
  const Source& source_;
  const Attributes& attributes_;
  std::optional<std::size_t> offset_;
  std::string title_;
  std::set<std::string> read_;
  std::string last_;
};

}  // namespace vgrid::importer
