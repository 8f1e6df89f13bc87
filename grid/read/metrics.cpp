#include "grid/read/metrics.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "core/quantity.h"
#include "core/text.h"
#include "grid/limits.h"

namespace vgrid {
namespace {

using yaml::Fields;
using yaml::Value;

const Task& measured_task(const Value& name, const std::vector<Task>& tasks) {
  std::vector<std::string> names;
  for (const Task& task : tasks) {
    if (lower_case(task.name) == lower_case(name.text())) return task;
    names.push_back(task.name);
  }
  name.fail(fmt::format("unknown job or service \"{}\"{}", name.text(), suggestion(name.text(), names)));
}

std::string read_pattern(const Value& value) {
  const RE2 pattern(value.text(), RE2::Quiet);
  if (!pattern.ok()) value.fail("not a regular expression: " + pattern.error());
  if (pattern.NumberOfCapturingGroups() != 1) {
    value.fail(
        fmt::format("has {}, and needs one around the number, as in 'took (\\S+) s'; (?:...) is no group",
                    counted(pattern.NumberOfCapturingGroups(), "group")));
  }
  return value.text();
}

Metric read_metric(const Value& entry, const std::vector<Task>& tasks) {
  if (entry.key().empty()) entry.fail("a metric needs a name");
  if (std::ranges::count(kColumnsOfRun, lower_case(entry.key())) > 0)
    entry.fail("every sweep has a column of this name; choose another");
  const Fields fields(entry,
                      {"job", "pattern", "from", "take", "combine", "unit", "better", "at_least", "at_most"});
  const Value job = fields.require("job");
  const Task& task = measured_task(job, tasks);
  Metric metric{.name = entry.key(), .task = task.name, .unit = "s"};
  if (const auto better = fields.find("better"))
    metric.higher_is_better = better->choice({"lower", "higher"}) == 1;
  const auto parse_bound = [&](std::string_view text) {
    if (!fields.find("pattern") && is_duration(text)) return to_seconds(parse_duration(text));
    if (const auto number = to_number(trimmed(text))) return *number;
    throw InputError(fmt::format("\"{}\" is not a plain number, in the unit of the metric", text));
  };
  fields.read("at_least", metric.at_least, parse_bound);
  fields.read("at_most", metric.at_most, parse_bound);
  if (metric.at_most && metric.at_least > metric.at_most)
    fields.require("at_most").fail("is below `at_least`");
  const auto pattern = fields.find("pattern");
  if (!pattern) {
    if (task.is_service()) entry.fail("a service does not end, so this needs a `pattern`");
    for (const char* key : {"from", "take", "combine", "unit"}) {
      if (fields.find(key))
        fields.require(key).fail("needs a `pattern`; without one, the metric is the job's time");
    }
    return metric;
  }
  const std::vector<std::string> choices(kMetricChoiceNames.begin(), kMetricChoiceNames.end());
  metric.pattern = read_pattern(*pattern);
  metric.unit = fields.find("unit") ? fields.require("unit").text() : "";
  if (const auto from = fields.find("from")) metric.in_errors = from->choice({"stdout", "stderr"}) == 1;
  if (const auto take = fields.find("take")) metric.take = static_cast<Metric::Choice>(take->choice(choices));
  if (const auto combine = fields.find("combine"))
    metric.combine = static_cast<Metric::Choice>(combine->choice(choices));
  return metric;
}

}  // namespace

std::vector<Metric> read_metrics(const std::vector<Value>& entries, const std::vector<Task>& tasks) {
  std::vector<Metric> metrics;
  for (const Value& entry : entries) {
    if (metrics.size() == limits::kMetrics)
      entry.fail(fmt::format("past the limit of {} metrics", limits::kMetrics));
    metrics.push_back(read_metric(entry, tasks));
  }
  return metrics;
}

}  // namespace vgrid
