// A CSV file as rows of text, whichever of the usual separators it has.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace vgrid {

struct CsvTable {
  struct Row {
    int line;
    /// Trimmed.
    std::vector<std::string> cells;
    std::size_t filled() const;
  };

  char separator = ',';
  /// Without empty rows, and without comments, which start with #.
  std::vector<Row> rows;
};

CsvTable parse_csv(std::string_view text);

}  // namespace vgrid
