#include "report/sweep/search.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_randist.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/quantity.h"

namespace vgrid::sweep {
namespace {

/// A difference of fewer standard errors than this is in doubt.
constexpr double kSure = 2;
/// Fitting a model takes the cube of this.
constexpr std::size_t kMostModelled = 150;

double distance(const Position& a, const Position& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                            [](double x, double y) { return (x - y) * (x - y); });
}

/// Numbers go by their ranks, as users space them the way that they expect them to matter.
std::map<std::string, double> places_of(const Variable& variable,
                                        const std::optional<Magnitudes>& magnitudes) {
  std::map<std::string, double> places;
  std::vector<std::size_t> order(variable.values.size());
  std::iota(order.begin(), order.end(), 0);
  if (magnitudes) std::ranges::stable_sort(order, {}, [&](std::size_t i) { return magnitudes->numbers[i]; });
  for (std::size_t rank = 0; rank < order.size(); ++rank)
    places[variable.values[order[rank]]] =
        static_cast<double>(rank) / std::max(static_cast<double>(order.size()) - 1, 1.0);
  return places;
}

double in_errors(double difference, double variance) {
  return variance > 0 ? difference / std::sqrt(variance) : difference >= 0 ? HUGE_VAL : -HUGE_VAL;
}

}  // namespace

double Search::Measure::of(double value) const { return sign * (is_logarithmic ? std::log(value) : value); }

Search::Search(const SweepResults& results)
    : results_(results), goal_(results.plan.goal.value()), positions_(results.plan.points.size()) {
  const Plan& plan = results.plan;
  for (std::size_t i = 0; i < plan.variables.size(); ++i) {
    const auto magnitudes = magnitudes_of(plan.variables[i].values);
    const auto places = places_of(plan.variables[i], magnitudes);
    unordered_.push_back(!magnitudes);
    for (std::size_t point = 0; point < positions_.size(); ++point)
      positions_[point].push_back(places.at(plan.points[point].values[i]));
  }
  for (std::size_t point = 0; point < positions_.size(); ++point) {
    if (const auto count = std::ranges::count_if(results.yields[point], &Yield::is_finished))
      runs_[point] = count;
  }
  objective_ = measure(goal_.metric, goal_.maximizes ? -1 : 1, std::nullopt);
  for (const Goal::Bound& bound : goal_.bounds)
    bounds_.push_back(measure(bound.metric, bound.is_upper ? 1 : -1, bound.value));
  for (const auto& entry : runs_) {
    const auto is_short = [&](const Measure& one) {
      return results.sample(entry.first, one.column).size() < entry.second;
    };
    if (is_short(objective_) || std::ranges::any_of(bounds_, is_short)) failed_.insert(entry.first);
  }
}

Search::Measure Search::measure(const std::string& metric, double sign, std::optional<double> limit) const {
  Measure made{results_.column_of(metric), sign, limit.value_or(1) > 0};
  std::map<std::size_t, std::vector<double>> samples;
  for (const auto& [point, count] : runs_) {
    std::vector<double> sample = results_.sample(point, made.column);
    if (sample.empty()) continue;
    made.is_logarithmic = made.is_logarithmic && std::ranges::min(sample) > 0;
    samples[point] = std::move(sample);
  }
  double degrees = 0;
  for (const auto& [point, sample] : samples) {
    const auto size = static_cast<double>(sample.size());
    const double mean = made.means[point] = made.of(std::reduce(sample.begin(), sample.end()) / size);
    for (const double value : sample) made.variance += std::pow(made.of(value) - mean, 2);
    degrees += size - 1;
  }
  made.variance = degrees > 0 ? made.variance / degrees : 0;
  if (limit) made.limit = made.of(*limit);
  return made;
}

std::size_t Search::runs_made() const {
  return std::transform_reduce(runs_.begin(), runs_.end(), 0UL, std::plus(),
                               [](const auto& entry) { return entry.second; });
}

double Search::margin_to_bounds(std::size_t point) const {
  double least = HUGE_VAL;
  for (const Measure& bound : bounds_)
    least = std::min(least, in_errors(bound.limit - bound.means.at(point),
                                      bound.variance / static_cast<double>(runs_.at(point))));
  return least;
}

std::optional<std::size_t> Search::best() const {
  std::optional<std::size_t> leader;
  for (const auto& [point, mean] : objective_.means) {
    if (!failed_.contains(point) && margin_to_bounds(point) >= 0 &&
        (!leader || mean < objective_.means.at(*leader)))
      leader = point;
  }
  return leader;
}

std::vector<std::size_t> Search::rivals() const {
  const auto leader = best();
  std::vector<std::pair<double, std::size_t>> ranked;
  for (const auto& [point, mean] : objective_.means) {
    if (!leader || point == leader || failed_.contains(point)) continue;
    const double share =
        1 / static_cast<double>(runs_.at(point)) + 1 / static_cast<double>(runs_.at(*leader));
    const double behind =
        std::max(in_errors(mean - objective_.means.at(*leader), objective_.variance * share),
                 -margin_to_bounds(point));
    if (behind < kSure) ranked.emplace_back(behind, point);
  }
  std::ranges::sort(ranked);
  std::vector<std::size_t> points;
  points.reserve(ranked.size());
  for (const auto& [behind, point] : ranked) points.push_back(point);
  return points;
}

bool Search::can_run(std::size_t point, const std::set<std::size_t>& busy) const {
  return !busy.contains(point) && (!runs_.contains(point) || runs_.at(point) < results_.plan.repeats());
}

bool Search::are_neighbours(std::size_t a, std::size_t b) const {
  for (std::size_t i = 0; i < unordered_.size(); ++i) {
    const auto steps = static_cast<double>(results_.plan.variables[i].values.size() - 1);
    if (!unordered_[i] && std::abs(positions_[a][i] - positions_[b][i]) * steps > 1.5) return false;
  }
  return true;
}

std::optional<std::size_t> Search::farthest(const std::set<std::size_t>& busy) const {
  std::set<std::size_t> tried = busy;
  for (const auto& [point, count] : runs_) tried.insert(point);
  if (tried.empty()) return results_.plan.points[0].seeds.at(0) % positions_.size();
  // The edges of the space lie farthest from all else, but tell least about it.
  const Position middle(unordered_.size(), 0.5);
  std::optional<std::pair<double, std::size_t>> chosen;
  for (std::size_t point = 0; point < positions_.size(); ++point) {
    double nearest = HUGE_VAL;
    for (const std::size_t other : tried)
      nearest = std::min(nearest, distance(positions_[point], positions_[other]));
    const double score = nearest / (0.3 + distance(positions_[point], middle));
    if (!tried.contains(point) && (!chosen || score > chosen->first)) chosen = {score, point};
  }
  return chosen ? std::optional(chosen->second) : std::nullopt;
}

GaussianProcess Search::model_of(const Measure& measure) const {
  std::vector<GaussianProcess::Observation> observations;
  observations.reserve(measure.means.size());
  for (const auto& [point, mean] : measure.means)
    observations.push_back(
        {positions_[point], mean, measure.variance / static_cast<double>(runs_.at(point))});
  const Position& centre = positions_[best().value_or(0)];
  std::ranges::stable_sort(observations, {}, [&](const auto& one) { return distance(one.position, centre); });
  observations.resize(std::min(observations.size(), kMostModelled));
  return {std::move(observations), unordered_};
}

std::optional<std::size_t> Search::most_promising(const std::set<std::size_t>& busy, bool stays_near) const {
  if (failed_.size() == runs_.size()) return farthest(busy);
  std::vector<Measure> limits = bounds_;
  if (!failed_.empty()) {
    Measure& failing = limits.emplace_back(Measure{.variance = 0.02, .limit = 0.5});
    for (const auto& [point, count] : runs_) failing.means[point] = failed_.contains(point) ? 1 : 0;
  }
  std::vector<GaussianProcess> models;
  models.reserve(limits.size());
  for (const Measure& limit : limits) models.push_back(model_of(limit));
  const GaussianProcess model = model_of(objective_);
  const auto leader = best();
  std::optional<std::pair<double, std::size_t>> chosen;
  for (std::size_t point = 0; point < positions_.size(); ++point) {
    if (runs_.contains(point) || busy.contains(point) ||
        (stays_near && leader && !are_neighbours(point, *leader)))
      continue;
    double promise = 1;
    if (leader) {
      const auto [mean, deviation] = model.predict(positions_[point]);
      const double lead = (objective_.means.at(*leader) - mean) / deviation;
      promise = deviation * (lead * gsl_cdf_ugaussian_P(lead) + gsl_ran_ugaussian_pdf(lead));
    }
    for (std::size_t i = 0; i < limits.size(); ++i) {
      const auto [mean, deviation] = models[i].predict(positions_[point]);
      promise *= gsl_cdf_ugaussian_P((limits[i].limit - mean) / deviation);
    }
    if (!chosen || promise > chosen->first) chosen = {promise, point};
  }
  return chosen ? std::optional(chosen->second) : std::nullopt;
}

std::optional<std::size_t> Search::most_doubtful(const std::set<std::size_t>& busy) const {
  const auto leader = best();
  if (!leader) return std::nullopt;
  const bool can_repeat = can_run(*leader, busy);
  if (can_repeat && (runs_.at(*leader) == 1 || margin_to_bounds(*leader) < kSure)) return leader;
  for (const std::size_t rival : rivals()) {
    if (can_run(rival, busy) && (runs_.at(rival) <= runs_.at(*leader) || !can_repeat)) return rival;
    if (can_repeat) return leader;
  }
  return std::nullopt;
}

std::optional<std::size_t> Search::choose(const std::set<std::size_t>& busy) const {
  const std::size_t made = runs_made() + busy.size();
  const std::size_t left = goal_.budget - made;
  if (runs_.size() + busy.size() < std::min({2 * unordered_.size() + 2, goal_.budget / 4, positions_.size()}))
    return farthest(busy);
  // One repeat shows how much noise there is.
  const auto leader = best();
  const bool knows_noise = runs_made() > runs_.size() ||
                           std::ranges::any_of(busy, [&](auto point) { return runs_.contains(point); });
  if (!knows_noise && leader && can_run(*leader, busy)) return leader;
  // The best so far is likely to have been lucky, which only a second run can show. It also gives the
  // interval.
  const auto doubtful = most_doubtful(busy);
  const bool has_rivals = !rivals().empty() || (leader && margin_to_bounds(*leader) < kSure);
  if (doubtful && left <= (has_rivals ? goal_.budget / 4 : 1)) return doubtful;
  // A smooth model can miss the last step to the best point.
  if (const auto near = left <= goal_.budget / 3 ? most_promising(busy, true) : std::nullopt) return near;
  const auto fresh = most_promising(busy, false);
  return fresh ? fresh : doubtful;
}

std::optional<Place> Search::next(const std::set<std::size_t>& busy) const {
  const auto point = runs_made() + busy.size() < goal_.budget ? choose(busy) : std::nullopt;
  if (!point) return std::nullopt;
  const std::vector<Yield>& yields = results_.yields[*point];
  return Place{*point, static_cast<std::size_t>(std::ranges::find_if_not(yields, &Yield::is_finished) -
                                                yields.begin())};
}

}  // namespace vgrid::sweep
