#include "cli/sweep_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <set>
#include <thread>

#include "cli/sweep_design.h"
#include "core/errors.h"
#include "core/interrupt.h"
#include "core/quantity.h"
#include "report/folder.h"
#include "report/sweep/search.h"

namespace vgrid {
namespace {

namespace fs = std::filesystem;

/// Why the runs in `folder` cannot be part of this design, if they cannot. If they can, it takes on their
/// date.
std::optional<std::string> conflict_with(const fs::path& folder, const sweep::Plan& old, SweepDesign& design,
                                         const SweepArguments& arguments) {
  if (design.starts_now) design = design_sweep(arguments, parse_date(old.date));
  std::map<std::string, const std::string*> experiments;
  for (std::size_t i = 0; i < design.experiments.size(); ++i)
    experiments[design.plan.points[i].folder] = &design.experiments[i];
  // A search may have left room for repeats that it never made.
  const sweep::SweepResults made(folder, old);
  const auto goes_beyond = [&](const auto& repeats) {
    return repeats[design.plan.repeats()].status != "pending";
  };
  if (old.repeats() > design.plan.repeats() && (!old.goal || std::ranges::any_of(made.yields, goes_beyond)))
    return fmt::format("it has {} repeats", old.repeats());
  for (const sweep::Point& point : old.points) {
    const std::string label = fmt::to_string(fmt::join(old.assignments(point), ", "));
    if (!experiments.contains(point.folder))
      return "it has runs with " + (label.empty() ? "nothing varied" : label);
    const auto text = read_file(folder / point.experiment());
    if (text && *text != *experiments[point.folder])
      return fmt::format("the file or the flags have changed since {} was written", point.experiment());
  }
  return std::nullopt;
}

bool is_unfinished(const sweep::SweepResults& results) {
  if (results.plan.goal) return sweep::Search(results).next().has_value();
  return std::ranges::any_of(results.yields, [](const auto& repeats) {
    return !std::ranges::all_of(repeats, &sweep::Yield::is_finished);
  });
}

/// The latest folder in the default place that has this very sweep, unfinished.
std::optional<fs::path> find_unfinished(SweepDesign& design, const SweepArguments& arguments) {
  std::set<fs::path, std::greater<>> candidates;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(kResultsPlace, ignored)) {
    if (entry.path().filename().string().starts_with(design.plan.name + "-")) candidates.insert(entry.path());
  }
  for (const fs::path& folder : candidates) {
    const auto old = sweep::read_plan(folder);
    if (!old || old->variables != design.plan.variables || old->repeats() != design.plan.repeats() ||
        old->goal != design.plan.goal)
      continue;
    SweepDesign tried = design;
    if (!is_unfinished({folder, *old}) || conflict_with(folder, *old, tried, arguments)) continue;
    return folder;
  }
  return std::nullopt;
}

// The runs of a sweep that was killed take a moment to end.
Fd lock_folder(const fs::path& folder) {
  Fd lock(checked(open((folder / "runs/.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666),
                  "lock " + folder.string()));
  for (int tries = 0; flock(lock.get(), LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK; ++tries) {
    if (tries == 50) throw InputError(fmt::format("another sweep is running in {}", folder.string()));
    std::this_thread::sleep_for(100ms);
    throw_if_interrupted();
  }
  return lock;
}

}  // namespace

SweepFolder open_sweep(const SweepArguments& arguments) {
  SweepDesign design =
      design_sweep(arguments, std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
  const std::optional<fs::path> wanted =
      arguments.output ? arguments.output : find_unfinished(design, arguments);
  const auto old = wanted ? sweep::read_plan(*wanted) : std::nullopt;
  const fs::path folder = old ? *wanted : claim_folder(design.plan.name, wanted, "runs");
  if (const auto conflict = old ? conflict_with(folder, *old, design, arguments) : std::nullopt) {
    throw InputError(fmt::format("{} holds another sweep, and results are never overwritten: {}",
                                 folder.string(), *conflict));
  }
  fs::create_directory(folder / "runs");
  Fd lock = lock_folder(folder);
  sweep::write_plan(folder, design.plan);
  for (std::size_t i = 0; i < design.experiments.size(); ++i) {
    replace_file(folder / design.plan.points[i].experiment(), design.experiments[i]);
  }
  return {std::move(lock), {folder, std::move(design.plan)}};
}

}  // namespace vgrid
