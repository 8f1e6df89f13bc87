#include "cli/sweep_design.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cli/sweep_goal.h"
#include "core/errors.h"
#include "core/interrupt.h"
#include "core/quantity.h"
#include "core/random.h"
#include "core/text.h"
#include "grid/limits.h"
#include "grid/ranges.h"
#include "grid/read/metrics.h"
#include "grid/resolved.h"

namespace vgrid {
namespace {

std::string name_in(std::string_view assignment) {
  return std::string(trimmed(assignment.substr(0, assignment.find('='))));
}

sweep::Variable parse_variation(const std::string& text) {
  const auto refuse = [&](const std::string& why) {
    throw InputError(fmt::format("--vary {:.60}: {}", text, why));
  };
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) refuse("write VAR=A,B,C");
  sweep::Variable variable{name_in(text)};
  std::set<std::string> seen;
  for (const std::string_view part : split_outside_brackets(std::string_view(text).substr(equals + 1))) {
    const std::string& value = variable.values.emplace_back(trimmed(part));
    if (value.empty()) refuse("a value is empty");
    if (!seen.insert(value).second) refuse(fmt::format("\"{}\" is there twice", value));
  }
  if (std::ranges::count(kColumnsOfRun, lower_case(variable.name)) > 0)
    refuse("sweep.csv has a column of this name. Each run has a seed of its own; --repeat makes more runs");
  return variable;
}

std::vector<sweep::Variable> parse_variations(const SweepArguments& arguments) {
  std::vector<sweep::Variable> variables;
  std::set<std::string> names;
  for (const std::string& assignment : arguments.experiment.assignments) names.insert(name_in(assignment));
  if (repeats_of(arguments) < 1) throw InputError("--repeat: must be 1 or more");
  auto runs = static_cast<double>(repeats_of(arguments));
  for (const std::string& text : arguments.variations) {
    const sweep::Variable& variable = variables.emplace_back(parse_variation(text));
    if (!names.insert(variable.name).second)
      throw InputError(fmt::format("--vary {}: another --vary or --set names it too", variable.name));
    runs *= static_cast<double>(variable.values.size());
  }
  if (runs > limits::kRunsOfSweep)
    throw InputError(
        fmt::format("{:.0f} runs are past the limit of {} in a sweep", runs, limits::kRunsOfSweep));
  return variables;
}

std::vector<sweep::Point> combinations(const std::vector<sweep::Variable>& variables) {
  std::vector<sweep::Point> points(1);
  for (const sweep::Variable& variable : variables) {
    for (const sweep::Point& shorter : std::exchange(points, {})) {
      for (const std::string& value : variable.values) points.emplace_back(shorter).values.push_back(value);
    }
  }
  return points;
}

/// A name that people can read, made unique by a hash.
std::string folder_for(const std::string& label) {
  std::string name;
  for (const unsigned char letter : label.substr(0, 120)) {
    if (std::isalnum(letter) || letter == '.') name += static_cast<char>(letter);
    if (letter == '=' || letter == ',') name += letter == '=' ? '-' : '_';
  }
  return label.empty() ? "runs/all" : fmt::format("runs/{}_{:012x}", name, stable_hash(label) >> 16);
}

std::vector<sweep::Column> columns_of(const Experiment& experiment,
                                      const std::vector<sweep::Variable>& variables) {
  std::vector<sweep::Column> columns;
  for (const Metric& metric : experiment.metrics)
    columns.push_back({metric.name, metric.unit, metric.higher_is_better});
  const auto add_total = [&](const sweep::Column& total) {
    if (std::ranges::count(columns, total.name, &sweep::Column::name) > 0)
      throw InputError(fmt::format(
          "a metric is called {}, and so is the total of the grid; choose another name", total.name));
    columns.push_back(total);
  };
  if (experiment.grid.has_power()) add_total({"energy_joules", "J"});
  if (experiment.grid.has_prices()) add_total({"cost", ""});
  for (const sweep::Column& column : columns) {
    if (std::ranges::count(variables, column.name, &sweep::Variable::name) > 0)
      throw InputError(fmt::format("a metric and a variable are both called {}", column.name));
  }
  return columns;
}

}  // namespace

SweepDesign design_sweep(const SweepArguments& arguments, Date date) {
  SweepDesign design{{.date = to_text(date), .variables = parse_variations(arguments)}};
  sweep::Plan& plan = design.plan;
  plan.points = combinations(plan.variables);
  for (sweep::Point& point : plan.points) {
    throw_if_interrupted();
    ExperimentArguments own = arguments.experiment;
    const std::vector<std::string> assignments = plan.assignments(point);
    own.assignments.insert(own.assignments.end(), assignments.begin(), assignments.end());
    const std::string label = fmt::to_string(fmt::join(assignments, ", "));
    try {
      Experiment experiment = own.load();
      own.require_jobs(experiment);
      if (design.experiments.empty())
        std::tie(plan.name, plan.metrics) =
            std::pair(experiment.name, columns_of(experiment, plan.variables));
      if (columns_of(experiment, plan.variables) != plan.metrics)
        throw InputError(
            "the metrics' names, units or directions differ from those of the first combination");
      if (experiment.time.starts_now)
        std::tie(experiment.time.start, design.starts_now) = std::pair(date, true);
      design.experiments.push_back(resolved_yaml(experiment));
      point.folder = folder_for(label);
      // A run keeps its seed when the sweep grows. Spreadsheets show eleven digits in full.
      for (RandomStream seeds(experiment.seed, label); std::ssize(point.seeds) < repeats_of(arguments);)
        point.seeds.push_back(seeds.next() >> 28);
    } catch (const InputError& error) {
      throw InputError(label.empty() ? error.what() : fmt::format("{} (with {})", error.what(), label));
    }
  }
  plan.goal = goal_of(arguments, plan.metrics);
  return design;
}

}  // namespace vgrid
