// An element of a SimGrid file. It remembers which attributes were read, so that the rest can be reported.
#pragma once

#include <vector>

#include "core/errors.h"
#include "grid/import/notes.h"
#include "grid/import/source.h"

namespace vgrid::importer {

class Element {
 public:
  Element(const Source& source, pugi::xml_node node);

  /// In lower case, and as the newest version of the format has it.
  const std::string& tag() const { return tag_; }
  std::vector<Element> children() const;

  /// Empty if it is absent. The attribute may have the name that an older version gave it.
  std::string_view text(std::string_view name);
  std::string required(std::string_view name);

  template <class Parser>
  auto parsed(std::string_view name, Parser parse) {
    const std::string value = required(name);
    try {
      return parse(value);
    } catch (const InputError& error) {
      fail(std::string(name) + " " + shown(value) + ": " + error.what());
    }
  }

  [[noreturn]] void fail(const std::string& message) const;
  void report_dropped(Notes& notes) const;
  void report_unread_attributes(Notes& notes) const;

 private:
  const Source* source_;
  pugi::xml_node node_;
  std::string tag_;
  std::vector<pugi::xml_attribute> read_;
};

}  // namespace vgrid::importer
