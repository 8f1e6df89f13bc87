#include "grid/read/trace_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <regex>
#include <utility>

#include "core/quantity.h"
#include "core/text.h"
#include "grid/components/library.h"
#include "grid/limits.h"
#include "grid/read/csv.h"

namespace vgrid {
namespace {

using Row = CsvTable::Row;

/// No quantity is longer, and std::regex uses stack in proportion to its text.
constexpr std::size_t kLongestCell = 200;

bool matches(const std::string& cell, std::smatch& parts, const std::regex& pattern) {
  return cell.size() <= kLongestCell && std::regex_match(cell, parts, pattern);
}

bool is_data(const Row& row) {
  static const std::regex quantity(R"([-+]?[.,]?\d[\d.,:]*(e[-+]?\d+)?\s*[^\s\d]{0,8}|up|down)",
                                   std::regex::icase);
  std::smatch ignored;
  return row.cells.size() > 1 &&
         std::ranges::any_of(row.cells, [&](const auto& cell) { return matches(cell, ignored, quantity); });
}

bool has_word(const std::string& title, std::initializer_list<std::string_view> words) {
  std::string spaced = " " + lower_case(title) + " ";
  std::ranges::replace_if(
      spaced, [](unsigned char letter) { return !std::isalnum(letter); }, ' ');
  return std::ranges::any_of(words, [&](std::string_view word) {
    return spaced.find(fmt::format(" {} ", word)) != std::string::npos;
  });
}

/// What stands for the unit in "time (ms)", "rate [Mbit/s]", "loss_%" or "seconds". It may be no unit at all.
std::string unit_in(const std::string& title) {
  static const std::regex bracketed(R"(.*[(\[]\s*(.*?)\s*[)\]])");
  static const std::map<std::string, std::string> spelled{
      {"seconds", "s"}, {"milliseconds", "ms"}, {"minutes", "min"}, {"hours", "h"}, {"percent", "%"}};
  std::smatch parts;
  const std::string unit =
      matches(title, parts, bracketed) ? parts[1] : title.substr(title.find_last_of(" _") + 1);
  return spelled.contains(lower_case(unit)) ? spelled.at(lower_case(unit)) : unit;
}

struct Column {
  std::size_t place;
  std::string title;
  std::string unit = unit_in(title);
};

class TraceReader {
 public:
  TraceReader(std::filesystem::path file, std::string key, std::function<Change(std::string_view)> parse)
      : file_(std::move(file)), key_(std::move(key)), parse_(std::move(parse)) {}

  std::vector<Trace::Point> read() {
    const std::string text = read_source(file_);
    if (text.find('\0') != std::string::npos) fail(1, "not UTF-8 text; save it as \"CSV UTF-8\"");
    if (std::cmp_greater(std::ranges::count(text, '\n'), limits::kTracePoints))
      fail(1, fmt::format("more than the limit of {} rows", limits::kTracePoints));
    table_ = parse_csv(text);
    const auto first = std::ranges::find_if(table_.rows, is_data);
    if (first == table_.rows.end())
      fail(1, "no row has a time and a value with a comma, a semicolon or a tab between");
    const bool titled = first != table_.rows.begin() && first[-1].filled() > 1;
    const auto columns = choose_columns(titled ? first[-1] : Row{first->line}, *first);
    const auto& time = columns.first;
    const auto& value = columns.second;

    std::map<Duration, std::pair<Change, int>> points;
    for (auto row = first; row != table_.rows.end(); ++row) {
      if (row->filled() > std::max<std::size_t>(titled ? first[-1].cells.size() : 0, 2))
        fail(row->line, "more cells than columns; a decimal comma needs semicolons between the cells");
      const Duration at =
          read_cell(*row, time, [&](const std::string& cell) { return read_time(cell, time); });
      const Change change =
          read_cell(*row, value, [&](const std::string& cell) { return read_value(cell, value); });
      const auto& [known, line] = points.try_emplace(at, change, row->line).first->second;
      if (known != change) fail(row->line, fmt::format("line {} has another value for the same time", line));
    }
    // Dates count from the earliest.
    const Duration origin = dated_.value_or(false) ? points.begin()->first : 0s;
    std::vector<Trace::Point> ordered;
    for (const auto& [at, point] : points) ordered.push_back({at - origin, point.first});
    return ordered;
  }

 private:
  [[noreturn]] void fail(int line, const std::string& message) const {
    throw InputError(fmt::format("{}:{}: {}", file_.string(), line, message));
  }

  std::pair<Column, Column> choose_columns(const Row& titles, const Row& first) const {
    std::vector<Column> columns;
    for (std::size_t i = 0; i < std::max(titles.cells.size(), first.cells.size()); ++i) {
      const std::string title = i < titles.cells.size() ? titles.cells[i] : "";
      if (!title.empty() || (i < first.cells.size() && !first.cells[i].empty()))
        columns.push_back({i, title});
    }
    const auto named = [&](std::initializer_list<std::string_view> words) -> std::optional<std::size_t> {
      const auto fits = [&](const Column& column) { return has_word(column.title, words); };
      if (std::ranges::count_if(columns, fits) != 1) return std::nullopt;
      return std::ranges::find_if(columns, fits) - columns.begin();
    };
    auto time = named({"time", "timestamp", "t", "at", "date", "seconds"});
    auto value = named({key_}) ? named({key_}) : named({"value"});
    if (columns.size() == 2) {
      // "round-trip time" is a value, unless the other column says that it is one.
      if (value) time = 1 - *value;
      if (!value && time == 1U && key_ == "latency") time = 0;
      if (!time) time = 0;
      value = 1 - *time;
    }
    if (!time || !value || time == value) {
      fail(titles.line, fmt::format("there are {} columns; name one `time` and one `{}` in a row above them",
                                    columns.size(), key_));
    }
    return {columns[*time], columns[*value]};
  }

  template <class Reader>
  std::invoke_result_t<Reader, std::string> read_cell(const Row& row, const Column& column,
                                                      Reader reader) const {
    if (column.place >= row.cells.size() || row.cells[column.place].empty())
      fail(row.line, fmt::format("column {} is empty", column.place + 1));
    try {
      return reader(row.cells[column.place]);
    } catch (const InputError& error) {
      fail(row.line, error.what());
    }
  }

  /// The cell with a decimal point, and with its column's unit if it has none.
  std::string in_full(std::string cell, const Column& column, const char* example) const {
    const std::size_t end = std::min(cell.find_first_not_of("0123456789.,+-"), cell.size());
    const std::size_t mark = cell.substr(0, end).find_last_of(".,");
    // A mark before three digits may group thousands: a comma anywhere, and a point among semicolons.
    const bool may_group = mark >= 1 && mark <= 3 && end - mark == 4 && cell[0] != '0';
    if (may_group && (cell[mark] == ',' || table_.separator == ';') && !is_decimal(cell[mark])) {
      throw InputError(
          fmt::format("\"{}\" is ambiguous; write it without grouping, or with one more decimal", cell));
    }
    if (mark != std::string::npos && cell.find_first_of(".,") == mark) cell[mark] = '.';
    if (cell.find_first_not_of("0123456789.+-eE") != std::string::npos) return cell;
    if (is_unit(column.unit, example)) return cell + " " + column.unit;
    if (cell.find_first_not_of("0.") == std::string::npos) return cell + " " + example;
    throw InputError(fmt::format("{0} needs a unit: write \"{0} {1}\", or name the column \"{2} ({1})\"",
                                 cell, example, column.title.empty() ? "NAME" : column.title));
  }

  /// Whether some number in the file shows that `mark` is the decimal sign.
  bool is_decimal(char mark) const {
    const auto [known, fresh] = decimal_.try_emplace(mark);
    if (!fresh) return known->second;
    const std::regex proof(fmt::format(R"((0[{0}]\d+|\d+[{0}](\d\d?|\d{{4,}}))([^\d.,].*)?)", mark));
    std::smatch ignored;
    return known->second = std::ranges::any_of(table_.rows, [&](const Row& row) {
             return std::ranges::any_of(row.cells,
                                        [&](const auto& cell) { return matches(cell, ignored, proof); });
           });
  }

  static bool is_unit(const std::string& word, std::string_view example) {
    if (example == "s" || example == "ms") return is_duration("1 " + word);
    const std::string lower = lower_case(word);
    return lower == "%" || lower == "x" || lower.ends_with("/s") || lower.ends_with("ps") ||
           lower.ends_with("bit");
  }

  Duration read_time(const std::string& cell, const Column& column) {
    const bool is_date = cell.size() >= 10 && cell[4] == '-' && cell[7] == '-';
    if (dated_.value_or(is_date) != is_date) throw InputError("dates are mixed with times");
    dated_ = is_date;
    if (is_date) return parse_date(cell).time_since_epoch();
    if (cell.find(':') == std::string::npos) return parse_duration(in_full(cell, column, "s"));
    static const std::regex clock(R"((\d{1,5}):([0-5]\d):([0-5]\d)(?:[.,](\d+))?)");
    std::smatch parts;
    if (!matches(cell, parts, clock))
      throw InputError(
          fmt::format("\"{}\" is not a time such as 90 s, 0:01:30 or 2030-01-01 00:01:30", cell));
    return std::stoi(parts[1]) * 1h + std::stoi(parts[2]) * 1min +
           parse_duration(fmt::format("{}.{}0 s", parts.str(3), parts.str(4)));
  }

  Change read_value(const std::string& cell, const Column& column) const {
    static const std::map<std::string, const char*> examples{{"bandwidth", "Mbit/s"}, {"latency", "ms"},
                                                             {"jitter", "ms"},        {"loss", "%"},
                                                             {"load", "%"},           {"speed", "x"}};
    return parse_(key_ == "state" ? cell : in_full(cell, column, examples.at(key_)));
  }

  std::filesystem::path file_;
  std::string key_;
  std::function<Change(std::string_view)> parse_;
  CsvTable table_;
  std::optional<bool> dated_;
  mutable std::map<char, bool> decimal_;
};

}  // namespace

std::vector<Trace::Point> read_trace_file(const std::filesystem::path& file, const std::string& key,
                                          const std::function<Change(std::string_view)>& parse) {
  return TraceReader(file, key, parse).read();
}

}  // namespace vgrid
