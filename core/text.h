// Small operations on text.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace vgrid {

std::string lower_case(std::string_view text);
std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

/// Nothing unless all of the text is one finite number.
std::optional<double> to_number(std::string_view text);

/// "1 host", "2 hosts".
std::string counted(std::size_t count, std::string_view noun);

/// `; did you mean "WORD"?` for the word nearest to `typed`, or nothing if none is near.
std::string suggestion(std::string_view typed, const std::vector<std::string>& words);

/// That suggestion, or else `; the choices are ...`.
std::string nearest_or_all(std::string_view typed, const std::vector<std::string>& words);

/// Whether an absolute path is that folder, or lies in it.
constexpr bool is_path_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (folder == "/" || path.size() == folder.size() || path[folder.size()] == '/');
}

}  // namespace vgrid
