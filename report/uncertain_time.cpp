#include "report/uncertain_time.h"

#include <fmt/format.h>

#include <algorithm>

namespace vgrid {
namespace {

constexpr double kNotableShare = 0.1;
constexpr std::size_t kMostNamed = 3;

struct UncertainTask {
  const Task* task;
  double share;
  Uncertainty time;
};

const char* main_cause(const Uncertainty& time) {
  const Duration most = std::max({time.short_turns, time.spins, time.disturbance, time.contention});
  if (time.short_turns == most) return "turns too short to measure";
  if (time.spins == most) return "spins that were not understood";
  return time.disturbance == most ? "a disturbed machine" : "cores that may compete for memory";
}

std::string sentence_on(const UncertainTask& found) {
  const bool has_several = found.task->hosts.size() * found.task->count > 1;
  return fmt::format("{} {:.0f}% of the time of {} is uncertain, mainly because of {}.",
                     has_several ? "Up to" : "About", 100 * found.share, found.task->title(),
                     main_cause(found.time));
}

}  // namespace

std::vector<std::string> uncertainty_notes(const RunReport& report) {
  std::vector<UncertainTask> found;
  for (const Instance& instance : report.instances) {
    const Duration elapsed = instance.elapsed(report.end);
    if (elapsed == 0s || (instance.task->provisions && !instance.task->is_service())) continue;
    const Uncertainty time = instance.uncertain_elapsed(report.end);
    const UncertainTask entry{instance.task, to_seconds(time.total()) / to_seconds(elapsed), time};
    if (time.total() <= scaled(elapsed, kNotableShare)) continue;
    // A task's instances follow each other.
    if (found.empty() || found.back().task != instance.task) found.push_back(entry);
    if (entry.share > found.back().share) found.back() = entry;
  }
  std::ranges::stable_sort(found, std::greater(), &UncertainTask::share);
  std::vector<std::string> notes;
  for (std::size_t i = 0; i < std::min(found.size(), kMostNamed); ++i) notes.push_back(sentence_on(found[i]));
  if (found.size() > kMostNamed) {
    notes.push_back(fmt::format("Over {:.0f}% is uncertain for {} more; summary.json has the figures.",
                                100 * kNotableShare, found.size() - kMostNamed));
  }
  return notes;
}

}  // namespace vgrid
