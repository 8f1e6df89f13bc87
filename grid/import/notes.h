// What an import guessed, changed or dropped, gathered by topic so that a large file gives a short list.
#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

namespace vgrid::importer {

/// A file's text made safe for a message: short, on one line, and in quotes unless it is a plain word.
std::string shown(std::string_view text);

class Notes {
 public:
  /// `item` is one of the things that `topic` is true of. A repeated item counts once.
  void add(const std::string& topic, const std::string& item = "");
  std::string text() const;

 private:
  struct Topic {
    std::string title;
    std::vector<std::string> first_items;
    std::unordered_set<std::string> items;
  };
  std::vector<Topic> topics_;
};

}  // namespace vgrid::importer
