#include "report/sweep/tables.h"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/fd.h"
#include "core/quantity.h"
#include "core/text.h"
#include "grid/read/metrics.h"
#include "report/pages.h"
#include "report/sweep/search.h"
#include "report/terminal_text.h"

namespace vgrid::sweep {
namespace {

std::string csv_cell(std::string text) {
  // A spreadsheet would run these as formulas.
  if (text.find_first_of("=+-@\t\r") == 0 && !to_number(text)) text.insert(0, "'");
  if (text.find_first_of(",;\"\r\n\t") == std::string::npos) return text;
  std::string quoted(csv_write(nullptr, 0, text.data(), text.size()), '\0');
  csv_write(quoted.data(), quoted.size(), text.data(), text.size());
  return quoted;
}

std::string csv_text(std::vector<TextRow> rows) {
  std::string text;
  for (TextRow& row : rows) {
    std::ranges::transform(row, row.begin(), csv_cell);
    text += fmt::format("{}\n", fmt::join(row, ","));
  }
  return text;
}

std::string digits(const std::optional<double>& number) { return number ? fmt::to_string(*number) : ""; }

TextRow joined(TextRow first, const TextRow& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

TextRow variable_names(const Plan& plan) {
  TextRow names;
  for (const Variable& variable : plan.variables) names.push_back(variable.name);
  return names;
}

/// A search never makes most of its plan's runs.
bool is_shown(const SweepResults& results, const Yield& yield) {
  return !results.plan.goal || yield.status != "pending";
}

std::vector<std::size_t> points_shown(const SweepResults& results) {
  std::vector<std::size_t> points;
  for (std::size_t point = 0; point < results.yields.size(); ++point) {
    if (is_shown(results, results.yields[point][0])) points.push_back(point);
  }
  return points;
}

/// The margin has two digits, and the mean ends at the same place.
std::string with_margin(double mean, std::optional<double> margin) {
  if (!margin || *margin <= 1e-6 * std::abs(mean)) return fmt::format("{:.6g}{}", mean, margin ? " ± 0" : "");
  const int place = static_cast<int>(std::floor(std::log10(*margin))) - 1;
  const double unit = std::pow(10, place);
  return fmt::format("{0:.{2}f} ± {1:.{2}f}", std::round(mean / unit) * unit,
                     std::round(*margin / unit) * unit, std::max(-place, 0));
}

std::string runs_csv(const SweepResults& results) {
  const Plan& plan = results.plan;
  std::vector<TextRow> rows{joined(variable_names(plan), {kColumnsOfRun.begin(), kColumnsOfRun.end()})};
  for (const Column& metric : plan.metrics) rows[0].push_back(metric.name);
  for (std::size_t point = 0; point < plan.points.size(); ++point) {
    for (std::size_t repeat = 0; repeat < plan.repeats(); ++repeat) {
      const Yield& yield = results.yields[point][repeat];
      if (!is_shown(results, yield)) continue;
      TextRow& row = rows.emplace_back(joined(
          plan.points[point].values,
          {std::to_string(repeat + 1), std::to_string(plan.points[point].seeds.at(repeat)), yield.status}));
      std::ranges::transform(yield.values, std::back_inserter(row), digits);
    }
  }
  return csv_text(std::move(rows));
}

std::string means_csv(const SweepResults& results) {
  std::vector<TextRow> rows{
      joined(variable_names(results.plan), {"metric", "unit", "runs", "mean", "ci95_low", "ci95_high"})};
  for (const std::size_t point : points_shown(results)) {
    for (std::size_t i = 0; i < results.columns.size(); ++i) {
      const auto [runs, mean, margin] = results.estimate(point, i);
      rows.push_back(
          joined(results.plan.points[point].values,
                 {results.columns[i].name, results.columns[i].unit, std::to_string(runs), digits(mean),
                  margin ? digits(*mean - *margin) : "", margin ? digits(*mean + *margin) : ""}));
    }
  }
  return csv_text(std::move(rows));
}

nlohmann::json or_null(const std::optional<double>& number) {
  return number ? nlohmann::json(*number) : nullptr;
}

nlohmann::json axis_of(const Variable& variable) {
  const auto magnitudes = magnitudes_of(variable.values);
  nlohmann::json axis{{"name", variable.name}, {"values", variable.values}, {"numbers", nullptr}};
  if (magnitudes) axis["numbers"] = magnitudes->numbers;
  axis["isResource"] = magnitudes && magnitudes->are_resources;
  return axis;
}

nlohmann::json point_of(const SweepResults& results, std::size_t number) {
  const Point& point = results.plan.points[number];
  nlohmann::json entry{{"values", point.values}};
  for (std::size_t i = 0; i < results.columns.size(); ++i) {
    const auto [runs, mean, margin] = results.estimate(number, i);
    entry["estimates"].push_back({{"runs", runs}, {"mean", or_null(mean)}, {"margin", or_null(margin)}});
  }
  for (std::size_t repeat = 0; repeat < point.seeds.size(); ++repeat) {
    const Yield& yield = results.yields[number].at(repeat);
    if (!is_shown(results, yield)) continue;
    nlohmann::json run{
        {"status", yield.status}, {"reason", yield.reason}, {"seed", point.seeds[repeat]}, {"page", nullptr}};
    for (const auto& value : yield.values) run["values"].push_back(or_null(value));
    if (const std::string page = point.results(repeat) + "/report.html"; exists(results.folder / page))
      run["page"] = page;
    entry["runs"].push_back(std::move(run));
  }
  return entry;
}

}  // namespace

std::filesystem::path write_tables(const SweepResults& results) {
  const std::map<std::string, std::string> files{{"sweep.csv", runs_csv(results)},
                                                 {"means.csv", means_csv(results)}};
  for (const auto& [name, text] : files) replace_file(results.folder / name, text);
  // As page/sweep/data.ts describes it.
  nlohmann::json data{{"sweep", results.plan.name}, {"files", files}, {"variables", nlohmann::json::array()}};
  for (const Variable& variable : results.plan.variables) data["variables"].push_back(axis_of(variable));
  for (const auto& [name, unit, higher_is_better] : results.columns)
    data["columns"].push_back({{"name", name}, {"unit", unit}, {"higherIsBetter", higher_is_better}});
  data["points"] = nlohmann::json::array();
  for (const std::size_t point : points_shown(results)) data["points"].push_back(point_of(results, point));
  if (results.plan.goal) data["finding"] = finding_text(results);
  return write_page(results.folder, data.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

std::string means_text(const SweepResults& results) {
  std::vector<TextRow> rows{joined(variable_names(results.plan), {"ok"})};
  for (const auto& [name, unit, higher_is_better] : results.columns)
    rows[0].push_back(unit.empty() || rows[0].back() == "ok" ? name : fmt::format("{} ({})", name, unit));
  for (const std::size_t point : points_shown(results)) {
    const std::size_t good = results.estimate(point, 0).runs;
    TextRow& row = rows.emplace_back(joined(
        results.plan.points[point].values,
        {fmt::format("{}/{}", good, std::ranges::count_if(results.yields[point], [&](const Yield& yield) {
                       return is_shown(results, yield);
                     }))}));
    for (std::size_t i = 0; i < results.columns.size(); ++i) {
      const auto [runs, mean, margin] = results.estimate(point, i);
      row.push_back(mean ? with_margin(*mean, margin) : "-");
      if (mean && runs < good) row.back() += fmt::format(" (of {})", runs);
    }
  }
  return aligned(rows, results.plan.variables.size());
}

std::string finding_text(const SweepResults& results) {
  constexpr std::size_t kMostRivals = 3;
  const Plan& plan = results.plan;
  const Search search(results);
  const auto label = [&](std::size_t point) {
    return printable(fmt::to_string(fmt::join(plan.assignments(plan.points[point]), ", ")));
  };
  const std::string effort =
      fmt::format("{} of {} tried, in {}", points_shown(results).size(),
                  counted(plan.points.size(), "combination"), counted(search.runs_made(), "run"));
  const auto best = search.best();
  if (!best)
    return fmt::format("No combination that was tried ended well and kept to the bounds ({}).\n", effort);
  std::string text = fmt::format("Best: {} ({})\n", label(*best), effort);
  std::vector<std::string> metrics{plan.goal.value().metric};
  for (const Goal::Bound& bound : plan.goal->bounds) {
    if (std::ranges::count(metrics, bound.metric) == 0) metrics.push_back(bound.metric);
  }
  for (const std::string& metric : metrics) {
    const auto [runs, mean, margin] = results.estimate(*best, results.column_of(metric));
    const std::string& unit = results.columns[results.column_of(metric)].unit;
    text += printable(fmt::format("  {}: {}{}{}, from {}", metric, with_margin(mean.value(), margin),
                                  unit.empty() ? "" : " ", unit, counted(runs, "run"))) +
            "\n";
  }
  const std::vector<std::size_t> rivals = search.rivals();
  for (const std::size_t rival : std::span(rivals).first(std::min(rivals.size(), kMostRivals)))
    text += fmt::format("Within the noise, this may be better: {}\n", label(rival));
  return text;
}

}  // namespace vgrid::sweep
