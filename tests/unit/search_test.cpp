#include "report/sweep/search.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace vgrid::sweep {
namespace {

/// A run's time and cost, from its variables' values. Nothing for a run that fails.
using Surface = std::function<std::optional<std::array<double, 2>>(const std::vector<double>&)>;

Plan plan_of(const std::vector<int>& sizes, const Goal& goal, unsigned seed) {
  Plan plan{
      .metrics = {{"cost"}}, .points = {{.seeds = std::vector<std::uint64_t>(8, seed * 37)}}, .goal = goal};
  for (const int size : sizes) {
    Variable& variable = plan.variables.emplace_back();
    for (int value = 1; value <= size; ++value) variable.values.push_back(std::to_string(value));
    for (const Point& shorter : std::exchange(plan.points, {})) {
      for (const std::string& value : variable.values)
        plan.points.emplace_back(shorter).values.push_back(value);
    }
  }
  return plan;
}

auto value_at(const Surface& surface, const Point& point) {
  std::vector<double> values;
  values.reserve(point.values.size());
  for (const std::string& text : point.values) values.push_back(std::stod(text));
  return surface(values);
}

/// In how many of ten searches the cheapest of 200 points that keeps to the deadline is found.
int successes(const std::vector<int>& sizes, const Surface& surface, double deadline, double noise) {
  int found = 0;
  for (unsigned seed = 1; seed <= 10; ++seed) {
    SweepResults results("/nowhere",
                         plan_of(sizes, {"cost", false, {{"virtual_seconds", true, deadline}}, 40}, seed));
    std::mt19937 random(seed);
    std::normal_distribution<> error;
    while (const auto next = Search(results).next()) {
      const auto value = value_at(surface, results.plan.points[next->point]);
      const double luck = 1 + noise * error(random);
      results.yields[next->point].at(next->repeat) =
          value ? Yield{"ok", "", {(*value)[0] * luck, (*value)[1] * luck}} : Yield{"failed"};
    }
    const auto cost = [&](const Point& point) {
      const auto value = value_at(surface, point);
      return value && (*value)[0] <= deadline ? (*value)[1] : HUGE_VAL;
    };
    const auto best = Search(results).best();
    EXPECT_LE(Search(results).runs_made(), 40);
    found +=
        best && cost(results.plan.points[*best]) == cost(std::ranges::min(results.plan.points, {}, cost));
  }
  return found;
}

std::array<double, 2> amdahl(const std::vector<double>& at) {
  const double time = 20 + 1000 / (at[0] * at[1]) + at[0];
  return {time, time * at[0] * (2 + std::pow(at[1], 1.5))};
}

std::array<double, 2> bowl(const std::vector<double>& at) {
  return {1, 10 + std::pow(at[0] - 13.2, 2) + 3 * std::pow(at[1] - 2.9, 2)};
}

TEST(Search, FindsTheBottomOfABowl) { EXPECT_EQ(successes({20, 10}, bowl, 2, 0), 10); }

TEST(Search, FindsTheCheapestPointThatKeepsToADeadline) {
  for (const double deadline : {45.0, 60.0, 100.0})
    EXPECT_EQ(successes({20, 10}, amdahl, deadline, 0), 10) << deadline;
}

TEST(Search, FindsTheDeeperOfTwoValleysInThreeDimensions) {
  const auto valleys = [](const std::vector<double>& at) {
    const double first = std::hypot(at[0] - 2, at[1] - 2, at[2] - 4);
    const double second = std::hypot(at[0] - 7, at[1] - 4, at[2] - 2);
    return std::array{1.0, std::min(5 + first, 3 + 1.5 * second)};
  };
  EXPECT_EQ(successes({8, 5, 5}, valleys, 2, 0), 10);
}

TEST(Search, KeepsAwayFromRunsThatFail) {
  const auto cliff = [](const std::vector<double>& at) {
    return at[0] > 11 ? std::nullopt : std::optional(bowl(at));
  };
  EXPECT_EQ(successes({20, 10}, cliff, 2, 0), 10);
}

// The second best point costs 6% more than the best.
TEST(Search, RepeatsRunsWhereNoiseLeavesTheOrderInDoubt) { EXPECT_GE(successes({20, 10}, bowl, 2, 0.04), 9); }

}  // namespace
}  // namespace vgrid::sweep
