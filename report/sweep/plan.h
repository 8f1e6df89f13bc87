// What a sweep is to run, as sweep.json keeps it. How its runs have fared is in their own folders.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace vgrid::sweep {

constexpr const char* kPlanName = "sweep.json";
constexpr const char* kPointName = "combination.json";

struct Variable {
  std::string name;
  std::vector<std::string> values;
  bool operator==(const Variable&) const = default;
};

/// A metric, as far as tables and figures need to know it.
struct Column {
  std::string name;
  std::string unit;
  bool higher_is_better = false;
  bool operator==(const Column&) const = default;
};

/// One combination of the variables' values.
struct Point {
  std::vector<std::string> values;
  /// Within the sweep's folder. It has the experiment, and a results folder and a log for each repeat.
  std::string folder;
  /// One for each repeat.
  std::vector<std::uint64_t> seeds;

  std::string experiment() const { return folder + "/experiment.yaml"; }
  /// Tells a run's page what it is a part of.
  std::string description() const { return folder + "/" + kPointName; }
  std::string results(std::size_t repeat) const { return folder + "/" + std::to_string(repeat + 1); }
  std::string log(std::size_t repeat) const { return results(repeat) + ".log"; }
};

/// What a search is for.
struct Goal {
  struct Bound {
    std::string metric;
    bool is_upper = true;
    double value = 0;
    bool operator==(const Bound&) const = default;
  };

  std::string metric;
  bool maximizes = false;
  std::vector<Bound> bounds;
  /// The most runs.
  std::size_t budget = 0;
  bool operator==(const Goal&) const = default;
};

struct Plan {
  std::string name;
  /// What `start: now` means in all runs.
  std::string date;
  std::vector<Variable> variables;
  std::vector<Column> metrics;
  /// The last variable changes fastest.
  std::vector<Point> points;
  /// With one, only the runs that the search chooses are made.
  std::optional<Goal> goal;

  std::size_t repeats() const { return points.at(0).seeds.size(); }
  /// "nodes=2", "latency=1 ms".
  std::vector<std::string> assignments(const Point& point) const;
};

void write_plan(const std::filesystem::path& folder, const Plan& plan);
/// Nothing if the folder has none. Throws InputError for one that this vgrid cannot read.
std::optional<Plan> read_plan(const std::filesystem::path& folder);

}  // namespace vgrid::sweep
