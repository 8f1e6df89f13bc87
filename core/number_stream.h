// A file of numbers, in which a small one takes little room. Each is in LEB128 after a zigzag for its sign,
// and the whole is compressed as by gzip.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace vgrid {

void append_number(std::string& bytes, std::int64_t number);
/// Adds such bytes to the file.
void append_numbers(const std::filesystem::path& file, std::string_view bytes);

class NumberReader {
 public:
  /// Throws InputError for a file that is missing or damaged.
  explicit NumberReader(const std::filesystem::path& file);
  /// Nothing at the end.
  std::optional<std::int64_t> next();

 private:
  std::string bytes_;
  std::size_t place_ = 0;
};

}  // namespace vgrid
