#include "report/sweep/plan.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/errors.h"
#include "core/fd.h"

namespace vgrid::sweep {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Variable, name, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Column, name, unit, higher_is_better)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Point, values, folder, seeds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Goal::Bound, metric, is_upper, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Goal, metric, maximizes, bounds, budget)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Plan, name, date, variables, metrics, points)

std::vector<std::string> Plan::assignments(const Point& point) const {
  std::vector<std::string> texts;
  for (std::size_t i = 0; i < variables.size(); ++i)
    texts.push_back(variables[i].name + "=" + point.values.at(i));
  return texts;
}

void write_plan(const std::filesystem::path& folder, const Plan& plan) {
  nlohmann::json whole = plan;
  whole["format"] = 1;
  if (plan.goal) whole["goal"] = *plan.goal;
  for (const Point& point : plan.points) {
    std::filesystem::create_directories(folder / point.folder);
    const nlohmann::json description{{"sweep", plan.name}, {"settings", plan.assignments(point)}};
    replace_file(folder / point.description(),
                 description.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  }
  replace_file(folder / kPlanName,
               whole.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

std::optional<Plan> read_plan(const std::filesystem::path& folder) {
  const std::string file = folder / kPlanName;
  const auto text = read_file(file);
  if (!text) return std::nullopt;
  try {
    const auto whole = nlohmann::json::parse(*text);
    if (const int format = whole.at("format"); format != 1)
      throw InputError(fmt::format("{} has format {}, and this vgrid reads format 1", file, format));
    Plan plan = whole.get<Plan>();
    if (whole.contains("goal")) plan.goal = whole["goal"].get<Goal>();
    return plan;
  } catch (const nlohmann::json::exception& error) {
    throw InputError(fmt::format("cannot read {}: {}", file, error.what()));
  }
}

}  // namespace vgrid::sweep
