#include "grid/read/csv.h"

#include <csv.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "core/text.h"

namespace vgrid {
namespace {

/// Enough to tell the separator from.
constexpr std::size_t kSampleBytes = 1 << 16;

// A spreadsheet's errors, such as #N/A, start with # too, and are no comments.
bool is_comment(const CsvTable::Row& row) {
  const std::string& first = row.cells[0];
  return first.starts_with('#') &&
         (row.filled() == 1 || std::isupper(static_cast<unsigned char>(first[1])) == 0);
}

CsvTable split_table(std::string_view text, char separator) {
  struct State {
    CsvTable table;
    CsvTable::Row row{1};
    int last_end = 0;
  } state{{separator}};
  const auto on_cell = [](void* bytes, std::size_t size, void* data) {
    static_cast<State*>(data)->row.cells.emplace_back(trimmed({static_cast<const char*>(bytes), size}));
  };
  const auto on_row = [](int end, void* data) {
    auto& [table, row, last_end] = *static_cast<State*>(data);
    int next = row.line + (std::exchange(last_end, end) == '\r' && end == '\n' && row.cells.empty() ? 0 : 1);
    for (const std::string& cell : row.cells) next += static_cast<int>(std::ranges::count(cell, '\n'));
    if (row.filled() > 0 && !is_comment(row)) table.rows.push_back(std::move(row));
    row = {next};
  };
  csv_parser parser{};
  csv_init(&parser, CSV_REPALL_NL);
  csv_set_delim(&parser, separator);
  csv_parse(&parser, text.data(), text.size(), on_cell, on_row, &state);
  csv_fini(&parser, on_cell, on_row, &state);
  csv_free(&parser);
  return std::move(state.table);
}

}  // namespace

std::size_t CsvTable::Row::filled() const { return cells.size() - std::ranges::count(cells, ""); }

CsvTable parse_csv(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const auto rows_split_by = [&](char separator) {
    const auto has_digit = [](const std::string& cell) {
      return cell.find_first_of("0123456789") != std::string::npos;
    };
    return std::ranges::count_if(
        split_table(text.substr(0, kSampleBytes), separator).rows,
        [&](const auto& row) { return row.filled() > 1 && std::ranges::any_of(row.cells, has_digit); });
  };
  // The comma comes last, as the other separators go with decimal commas.
  constexpr std::string_view kSeparators = "\t;|,";
  return split_table(text, *std::ranges::max_element(kSeparators, {}, rows_split_by));
}

}  // namespace vgrid
