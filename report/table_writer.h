// Adds rows to one table of an SQLite database, from vgrid's own types.
#pragma once

#include <SQLiteCpp/SQLiteCpp.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <optional>

#include "core/series.h"

namespace vgrid {

class TableWriter {
 public:
  TableWriter(SQLite::Database& database, const char* table)
      : insert_(database, insertion(database, table)) {}

  /// Times become seconds, and a series' levels take a column each.
  template <class... Values>
  void add(const Values&... values) {
    column_ = 0;
    (put(values), ...);
    insert_.exec();
    insert_.reset();
  }

 private:
  static std::string insertion(const SQLite::Database& database, const char* table) {
    const int columns = SQLite::Statement(database, fmt::format("SELECT * FROM {}", table)).getColumnCount();
    return fmt::format("INSERT INTO {} VALUES ({})", table, fmt::join(std::vector(columns, '?'), ", "));
  }

  void put(std::nullopt_t) { insert_.bind(++column_); }
  void put(double number) { insert_.bind(++column_, number); }
  void put(std::integral auto number) { insert_.bind(++column_, static_cast<std::int64_t>(number)); }
  void put(Duration span) { put(to_seconds(span)); }
  void put(Instant time) { put(to_seconds(time)); }
  void put(Bytes size) { put(size.count); }
  void put(const std::string& text) { insert_.bind(++column_, text); }
  void put(const Series::Levels& levels) {
    for (const double level : levels) put(level);
  }
  template <class Value>
  void put(const std::optional<Value>& value) {
    if (value) return put(Value(*value));
    put(std::nullopt);
  }

  SQLite::Statement insert_;
  int column_ = 0;
};

/// Guests' bytes as UTF-8, which is all that readers of SQLite take for text.
inline std::string as_utf8(const std::string& bytes) {
  return nlohmann::json::parse(
      nlohmann::json(bytes).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace vgrid
