#include "grid/import/notes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <utility>

namespace vgrid::importer {
namespace {

constexpr std::size_t kListedItems = 100;
constexpr std::size_t kColumns = 110;
constexpr std::size_t kShownBytes = 80;

}  // namespace

std::string shown(std::string_view text) {
  if (text.size() > kShownBytes) return fmt::format("{:?}...", text.substr(0, kShownBytes));
  const auto plain = [](unsigned char letter) {
    return std::isalnum(letter) || letter == '-' || letter == '_' || letter == '.';
  };
  return !text.empty() && std::ranges::all_of(text, plain) ? std::string(text) : fmt::format("{:?}", text);
}

void Notes::add(const std::string& topic, const std::string& item) {
  auto found = std::ranges::find(topics_, topic, &Topic::title);
  if (found == topics_.end()) found = topics_.insert(found, {topic});
  if (item.empty() || !found->items.insert(item).second) return;
  if (found->first_items.size() < kListedItems) found->first_items.push_back(item);
}

std::string Notes::text() const {
  std::string text;
  for (const Topic& topic : topics_) {
    std::vector<std::string> items = topic.first_items;
    if (topic.items.size() > items.size()) {
      items.push_back(fmt::format("and {} more", topic.items.size() - items.size()));
    }
    std::string line = topic.title + (items.empty() ? "" : ":");
    for (const std::string& item : items) {
      if (line.size() + item.size() + 2 > kColumns) text += std::exchange(line, "   ") + "\n";
      line += " " + item + (&item == &items.back() ? "" : ",");
    }
    text += line + "\n";
  }
  return text;
}

}  // namespace vgrid::importer
