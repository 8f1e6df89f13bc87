#include "grid/load.h"

#include <fmt/format.h>

#include <cstring>
#include <fstream>

#include "core/quantity.h"
#include "core/text.h"
#include "grid/limits.h"
#include "grid/read/tasks.h"
#include "grid/read/topology.h"
#include "grid/yaml/variables.h"

namespace vgrid {
namespace {

namespace fs = std::filesystem;
using yaml::Fields;
using yaml::Value;

/// The document without `vars` and `x-` keys, and with every variable filled in.
Value with_variables(const Value& document, const std::vector<std::string>& assignments) {
  if (!document.is(yaml::Tree::Kind::map))
    document.fail("an experiment is a mapping that starts with `vgrid: 1`");
  yaml::Variables variables;
  auto rest = std::make_shared<yaml::Tree>(yaml::Tree{yaml::Tree::Kind::map, document.tree()->line, {}, {}});
  const std::vector<Value> entries = document.entries();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const std::string key = lower_case(entries[i].key());
    if (key == "vars") {
      for (const Value& definition : entries[i].entries()) variables.define(definition);
    } else if (!key.starts_with("x-")) {
      rest->add(document.tree()->entries[i]);
    }
  }
  for (const std::string& assignment : assignments) variables.assign(assignment);
  return Value(variables.fill(Value(rest)));
}

TimeSpec read_time(const Value& value) {
  const Fields fields(value, {"limit", "start", "pace", "control_delay"});
  TimeSpec time;
  fields.read("limit", time.limit, parse_duration);
  fields.read("control_delay", time.control_delay, parse_duration);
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

CpuMode read_models(const Value& value) {
  const Fields fields(value, {"cpu", "network"});
  if (const auto network = fields.find("network"); network && network->choice({"packet", "flow"}) != 0) {
    network->fail("this version of vgrid has only the packet model");
  }
  const auto cpu = fields.find("cpu");
  return cpu && cpu->choice({"measured", "fixed"}) == 1 ? CpuMode::fixed : CpuMode::measured;
}

fs::path read_input(const Fields& top, const fs::path& file) {
  const fs::path folder = fs::absolute(file).parent_path();
  const auto input = top.find("input");
  if (!input) return fs::weakly_canonical(folder);
  std::error_code error;
  fs::path chosen = fs::canonical(folder / input->text(), error);
  if (error || !fs::is_directory(chosen)) input->fail(fmt::format("\"{}\" is not a folder", input->text()));
  return chosen;
}

Experiment read_experiment(const Value& document, const fs::path& file) {
  const Fields top(document,
                   {"vgrid", "name", "seed", "vars", "input", "time", "models", "calibration", "defaults",
                    "sites", "routers", "links", "services", "jobs"},
                   {"use", "events", "traces", "traffic", "metrics"});
  if (const Value version = top.require("vgrid"); version.text() != "1") {
    version.fail(fmt::format("this vgrid reads format 1, not \"{}\"", version.text()));
  }
  Experiment experiment;
  const auto name = top.find("name");
  experiment.name = name ? name->text() : file.stem().string();
  if (name &&
      (name->text().empty() || name->text().size() > 200 || name->text().find('/') != std::string::npos)) {
    name->fail("names the results folder, so it needs 1 to 200 characters and no /");
  }
  if (const auto seed = top.find("seed")) experiment.seed = seed->integer(0, INT64_MAX);
  experiment.input = read_input(top, file);
  if (const auto time = top.find("time")) experiment.time = read_time(*time);
  if (const auto models = top.find("models")) experiment.cpu = read_models(*models);
  if (const auto calibration = top.find("calibration")) {
    Fields(*calibration, {"core"}).read("core", experiment.core_flop_rate, parse_flop_rate);
  }
  experiment.grid = read_grid(top);
  experiment.tasks = read_tasks(top, experiment.grid, experiment.time);
  return experiment;
}

}  // namespace

std::optional<double> parse_pace(std::string_view text) {
  return lower_case(text) == "max" ? std::nullopt : std::optional(parse_factor(text));
}

Experiment parse_experiment(const std::string& text, const fs::path& file,
                            const std::vector<std::string>& assignments) {
  try {
    return read_experiment(with_variables(Value(yaml::parse(text)), assignments), file);
  } catch (const yaml::LineError& error) {
    throw InputError(fmt::format("{}:{}: {}", file.string(), error.line, error.what()));
  }
}

Experiment load_experiment(const fs::path& file, const std::vector<std::string>& assignments) {
  std::ifstream stream(file, std::ios::binary);
  std::string text(limits::kFileBytes + 1, '\0');
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!stream && !stream.eof()) {
    throw InputError(fmt::format("{}: cannot read the file: {}", file.string(), std::strerror(errno)));
  }
  text.resize(stream.gcount());
  if (text.size() > limits::kFileBytes) {
    throw InputError(
        fmt::format("{}: larger than the limit of {} MiB", file.string(), limits::kFileBytes >> 20));
  }
  return parse_experiment(text, file, assignments);
}

}  // namespace vgrid
