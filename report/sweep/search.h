// Chooses the runs of a search for the best combination, by Bayesian optimisation.
//
// The first runs are spread over the space. Each of the next goes where a model of the results so far expects
// the greatest improvement that keeps to the bounds. The last ones repeat the combinations whose order is in
// doubt. Each choice depends only on the results so far, so a search resumes where it has stopped.
#pragma once

#include <map>
#include <set>

#include "report/sweep/gaussian_process.h"
#include "report/sweep/sweep_results.h"

namespace vgrid::sweep {

class Search {
 public:
  /// Its plan must have a goal.
  explicit Search(const SweepResults& results);

  /// Nothing once the budget is spent, or no run could tell more. `busy` are the points of runs that are
  /// under way.
  std::optional<Place> next(const std::set<std::size_t>& busy = {}) const;
  /// The one with the best mean, of those whose runs all ended well and whose means keep to the bounds.
  std::optional<std::size_t> best() const;
  /// Those that may yet be better than that one, given the noise. The likeliest comes first.
  std::vector<std::size_t> rivals() const;
  std::size_t runs_made() const;

 private:
  /// A metric, turned so that less is better. A ratio matters more than a difference, so one that is always
  /// positive is taken by its logarithm.
  struct Measure {
    double of(double value) const;

    std::size_t column;
    double sign;
    bool is_logarithmic = true;
    /// Of one run, pooled over all points.
    double variance = 0;
    /// For a bound: what it must not exceed.
    double limit = 0;
    /// For each point that has a value.
    std::map<std::size_t, double> means;
  };

  Measure measure(const std::string& metric, double sign, std::optional<double> limit) const;
  GaussianProcess model_of(const Measure& measure) const;
  /// By how many standard errors the point keeps to its tightest bound.
  double margin_to_bounds(std::size_t point) const;
  std::optional<std::size_t> farthest(const std::set<std::size_t>& busy) const;
  std::optional<std::size_t> most_promising(const std::set<std::size_t>& busy, bool stays_near) const;
  std::optional<std::size_t> most_doubtful(const std::set<std::size_t>& busy) const;
  std::optional<std::size_t> choose(const std::set<std::size_t>& busy) const;
  bool are_neighbours(std::size_t a, std::size_t b) const;
  bool can_run(std::size_t point, const std::set<std::size_t>& busy) const;

  const SweepResults& results_;
  const Goal& goal_;
  std::vector<Position> positions_;
  std::vector<bool> unordered_;
  /// For each point that has been tried, how often.
  std::map<std::size_t, std::size_t> runs_;
  std::set<std::size_t> failed_;
  Measure objective_;
  std::vector<Measure> bounds_;
};

}  // namespace vgrid::sweep
