#include "grid/load.h"

#include "core/quantity.h"
#include "core/text.h"
#include "grid/components/library.h"
#include "grid/components/needs.h"
#include "grid/read/file_systems.h"
#include "grid/read/metrics.h"
#include "grid/read/script.h"
#include "grid/read/specs.h"
#include "grid/read/tasks.h"
#include "grid/read/topology.h"

namespace vgrid {
namespace {

namespace fs = std::filesystem;
using yaml::Fields;
using yaml::Value;

TimeSpec read_time(const Value& value) {
  const Fields fields(value, {"limit", "start", "pace", "control_delay", "stop_timeout"});
  TimeSpec time;
  fields.read("limit", time.limit, parse_duration);
  fields.read("control_delay", time.control_delay, parse_duration);
  fields.read("stop_timeout", time.stop_timeout, parse_duration);
  fields.read("pace", time.pace, parse_pace);
  fields.read("start", time.start, [&](std::string_view text) -> Date {
    time.starts_now = lower_case(text) == "now";
    if (!time.starts_now) return parse_date(text);
    return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  });
  if (time.limit == 0s) fields.require("limit").fail("must be more than 0 s");
  if (time.control_delay == 0s) fields.require("control_delay").fail("must be more than 0 s");
  return time;
}

void read_calibration(const Value& value, Experiment& experiment) {
  const Fields fields(value, {"core", "calls"});
  fields.read("core", experiment.core_flop_rate, parse_flop_rate);
  const auto calls = fields.find("calls");
  if (!calls) return;
  std::vector<std::string> names;
  for (const auto& [name, field] : CallCosts::kFields) names.emplace_back(name);
  const Fields costs(*calls, names);
  for (const std::string& name : names) {
    const auto cost = costs.find(name);
    if (cost && (experiment.call_costs[name] = cost->parsed(parse_duration)) > 1s)
      cost->fail("must be at most 1 s");
  }
}

void read_models(const Value& value, Experiment& experiment) {
  const Fields fields(value, {"cpu", "network", "schedule"});
  if (const auto schedule = fields.find("schedule"))
    experiment.has_random_schedule = schedule->choice({"fair", "random"}) == 1;
  if (const auto network = fields.find("network"); network && network->choice({"packet", "flow"}) == 1)
    experiment.network = NetworkModel::flow;
  if (const auto cpu = fields.find("cpu"); cpu && cpu->choice({"measured", "fixed"}) == 1)
    experiment.cpu = CpuMode::fixed;
}

Experiment read_experiment(const std::vector<Fragment>& fragments, const fs::path& file) {
  const Fields& top = fragments[0].top;
  Experiment experiment;
  const auto name = top.find("name");
  experiment.name = name ? name->text() : file.stem().string();
  if (name &&
      (name->text().empty() || name->text().size() > 200 || name->text().find('/') != std::string::npos)) {
    name->fail("names the results folder, so it needs 1 to 200 characters and no /");
  }
  if (const auto seed = top.find("seed")) experiment.seed = seed->integer(0, INT64_MAX);
  const auto input = top.find("input");
  experiment.input = input ? read_folder(*input) : fs::weakly_canonical(fs::absolute(file).parent_path());
  if (const auto time = top.find("time")) experiment.time = read_time(*time);
  if (const auto models = top.find("models")) read_models(*models, experiment);
  if (const auto calibration = top.find("calibration")) read_calibration(*calibration, experiment);
  experiment.grid = read_grid(fragments);
  experiment.file_systems = read_file_systems(fragments, experiment.grid);
  read_tasks(fragments, experiment);
  experiment.script = read_script(fragments, experiment);
  experiment.metrics = read_metrics(top.entries("metrics"), experiment.tasks);
  check_needs(experiment);
  return experiment;
}

}  // namespace

std::optional<double> parse_pace(std::string_view text) {
  return lower_case(text) == "max" ? std::nullopt : std::optional(parse_factor(text));
}

Experiment parse_experiment(const std::string& text, const fs::path& file,
                            const std::vector<std::string>& assignments) {
  return read_experiment(unfold(Value(yaml::parse(text, file)), assignments), file);
}

Experiment load_experiment(const fs::path& file, const std::vector<std::string>& assignments) {
  return parse_experiment(read_source(file), file, assignments);
}

}  // namespace vgrid
