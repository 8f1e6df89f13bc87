#include "report/terminal_text.h"

#include <fmt/format.h>

#include <algorithm>

namespace vgrid {

std::string printable(std::string_view text) {
  std::string safe(text);
  std::ranges::replace_if(
      safe, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
  return safe;
}

std::string aligned(const std::vector<TextRow>& rows, std::size_t left) {
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const TextRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string table;
  for (const TextRow& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      table += i > 0 ? "  " : "";
      table += fmt::format(fmt::runtime(i < left ? "{:<{}}" : "{:>{}}"), printable(row[i]), widths[i]);
    }
    table.erase(table.find_last_not_of(' ') + 1) += "\n";
  }
  return table;
}

}  // namespace vgrid
