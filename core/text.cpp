#include "core/text.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>

namespace vgrid {
namespace {

// Edits that turn one word into the other. Swapping two neighbours is one edit, as it is one slip.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> old(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::swap(older, old);
    std::swap(old, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

std::optional<double> to_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && rest == text.end() && std::isfinite(number) ? std::optional(number)
                                                                             : std::nullopt;
}

std::string counted(std::size_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

std::string suggestion(std::string_view typed, const std::vector<std::string>& words) {
  const std::string lower = lower_case(typed.substr(0, 256));
  const std::string* nearest = nullptr;
  std::size_t least = std::max<std::size_t>(lower.size() / 3, lower.size() > 3 ? 2 : 1) + 1;
  for (const std::string& word : words) {
    const std::size_t distance = edit_distance(lower, lower_case(word));
    if (distance < least) {
      least = distance;
      nearest = &word;
    }
  }
  return nearest ? "; did you mean \"" + *nearest + "\"?" : "";
}

std::string nearest_or_all(std::string_view typed, const std::vector<std::string>& words) {
  std::string text = suggestion(typed, words);
  if (!text.empty()) return text;
  for (const std::string& word : words) text += (text.empty() ? "; the choices are " : ", ") + word;
  return text;
}

}  // namespace vgrid
