#include "cli/sweep_goal.h"

#include <fmt/format.h>

#include "core/quantity.h"
#include "core/text.h"

namespace vgrid {
namespace {

const sweep::Column& column_named(std::string_view name, const std::vector<sweep::Column>& columns) {
  std::vector<std::string> names;
  for (const sweep::Column& column : columns) {
    if (column.name == trimmed(name)) return column;
    names.push_back(column.name);
  }
  for (const sweep::Column& column : columns) {
    if (lower_case(column.name) == lower_case(trimmed(name))) return column;
  }
  throw InputError(
      fmt::format("unknown metric \"{}\"{}", trimmed(name), nearest_or_all(trimmed(name), names)));
}

sweep::Goal::Bound parse_bound(std::string_view text, const std::vector<sweep::Column>& columns) {
  const std::size_t sign = text.find_last_of("<>");
  if (sign == std::string::npos || text.substr(sign + 1, 1) != "=")
    throw InputError(
        fmt::format("--subject-to {}: write METRIC <= VALUE or METRIC >= VALUE, in quotes", text));
  const sweep::Column& column = column_named(text.substr(0, sign), columns);
  std::string_view value = trimmed(text.substr(sign + 2));
  if (column.unit == "s" && is_duration(value))
    return {column.name, text[sign] == '<', to_seconds(parse_duration(value))};
  if (value.ends_with(column.unit)) value = trimmed(value.substr(0, value.size() - column.unit.size()));
  const auto number = to_number(value);
  if (!number)
    throw InputError(
        fmt::format("--subject-to {}: \"{}\" is not a plain number, in the unit of the metric", text, value));
  return {column.name, text[sign] == '<', *number};
}

}  // namespace

std::int64_t repeats_of(const SweepArguments& arguments) {
  return arguments.repeats.value_or(arguments.minimized || arguments.maximized ? 8 : 1);
}

std::optional<sweep::Goal> goal_of(const SweepArguments& arguments, std::vector<sweep::Column> metrics) {
  const std::optional<std::string>& name = arguments.maximized ? arguments.maximized : arguments.minimized;
  if (!name && (arguments.budget || !arguments.bounds.empty()))
    throw InputError("--budget and --subject-to belong to a search, which needs --minimize or --maximize");
  if (!name) return std::nullopt;
  if (arguments.variations.empty())
    throw InputError("a search needs a --vary with the values to choose from");
  const std::int64_t budget = arguments.budget.value_or(40);
  if (budget < 1) throw InputError("--budget: must be 1 or more");
  metrics.push_back({"virtual_seconds", "s"});
  sweep::Goal goal{column_named(*name, metrics).name,
                   arguments.maximized.has_value(),
                   {},
                   static_cast<std::size_t>(budget)};
  for (const std::string& text : arguments.bounds) goal.bounds.push_back(parse_bound(text, metrics));
  return goal;
}

}  // namespace vgrid
