#include "report/sweep/sweep_results.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/fd.h"
#include "core/text.h"

namespace vgrid::sweep {

SweepResults::SweepResults(std::filesystem::path sweep_folder, Plan sweep_plan)
    : folder(std::move(sweep_folder)), plan(std::move(sweep_plan)), columns{{"virtual_seconds", "s"}} {
  columns.insert(columns.end(), plan.metrics.begin(), plan.metrics.end());
  for (std::size_t point = 0; point < plan.points.size(); ++point) {
    yields.emplace_back(plan.repeats());
    for (std::size_t repeat = 0; repeat < plan.repeats(); ++repeat) gather(point, repeat);
  }
}

void SweepResults::gather(std::size_t point, std::size_t repeat) {
  const Point& place = plan.points[point];
  Yield& yield = yields[point][repeat] = {};
  yield.values.resize(columns.size());
  auto summary = nlohmann::json::parse(
      read_file(folder / place.results(repeat) / "summary.json").value_or(""), nullptr, false);
  if (!summary.is_object()) {
    yield.reason = trimmed(read_file(folder / place.log(repeat)).value_or(""));
    if (!yield.reason.empty()) yield.status = "error";
    return;
  }
  yield.status = summary.value("machine_failed", false) ? "error" : summary.value("status", "error");
  if (summary["reason"].is_string()) yield.reason = summary["reason"];
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const nlohmann::json& value =
        (summary["metrics"].contains(columns[i].name) ? summary["metrics"] : summary)[columns[i].name];
    if (value.is_number()) yield.values[i] = value.get<double>();
  }
}

std::size_t SweepResults::column_of(const std::string& metric) const {
  return std::ranges::find(columns, metric, &Column::name) - columns.begin();
}

std::vector<double> SweepResults::sample(std::size_t point, std::size_t column) const {
  std::vector<double> values;
  for (const Yield& yield : yields[point]) {
    if (yield.status == "ok" && yield.values.at(column)) values.push_back(*yield.values[column]);
  }
  return values;
}

Estimate SweepResults::estimate(std::size_t point, std::size_t column) const {
  const std::vector<double> sample = this->sample(point, column);
  Estimate estimate{sample.size()};
  if (!sample.empty()) estimate.mean = gsl_stats_mean(sample.data(), 1, sample.size());
  if (const auto runs = static_cast<double>(sample.size()); runs > 1) {
    estimate.margin =
        gsl_cdf_tdist_Pinv(0.975, runs - 1) * gsl_stats_sd(sample.data(), 1, sample.size()) / std::sqrt(runs);
  }
  return estimate;
}

}  // namespace vgrid::sweep
