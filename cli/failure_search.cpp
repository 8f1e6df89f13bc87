#include "cli/failure_search.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/interrupt.h"
#include "core/shrink.h"
#include "core/subprocess.h"
#include "core/text.h"
#include "grid/load.h"
#include "grid/occurrences.h"
#include "grid/resolved.h"
#include "report/terminal_text.h"

namespace vgrid {
namespace {

namespace fs = std::filesystem;

struct Verdict {
  explicit Verdict(const fs::path& results) {
    auto summary = nlohmann::json::parse(read_file(results / "summary.json").value_or(""), nullptr, false);
    if (!summary.is_object() || summary["machine_failed"] != false || !summary["reason"].is_string()) return;
    failure = summary["reason"];
    // A metric may miss its bound by another amount.
    failure =
        failure.substr(0, failure.starts_with("the metric") ? failure.rfind(", and is ") : std::string::npos);
    is_repeatable = summary["repeatable"] == true;
    is_replayable = summary["replayable"] == true;
    end = Instant(scaled(1s, summary["virtual_seconds"].get<double>()));
  }

  /// Empty if the experiment did not fail.
  std::string failure;
  bool is_repeatable = false;
  bool is_replayable = false;
  Instant end{};
};

/// Each time that an event can have happened by `end`, as an event of its own. A great many stay as they are.
std::vector<Event> single_events(const Experiment& experiment, Instant end) {
  constexpr std::size_t kMostEvents = 2000;
  std::vector<Event> events;
  for (std::size_t number = 0; const Event& event : experiment.script.events) {
    for (Occurrences times(event, experiment.seed, ++number); times.next_time() <= end;
         events.push_back(times.take())) {
      if (events.size() == kMostEvents) return experiment.script.events;
    }
  }
  return events;
}

std::string shell_word(const std::string& text) {
  if (std::ranges::all_of(text, [](unsigned char letter) {
        return std::isalnum(letter) ||
               std::string_view("/._-").find(static_cast<char>(letter)) != std::string_view::npos;
      }))
    return text;
  std::string quoted = "'";
  for (const char letter : text) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

class Trials {
 public:
  Trials(Experiment experiment, fs::path folder, std::string failure)
      : experiment_(std::move(experiment)), folder_(std::move(folder)), failure_(std::move(failure)) {
    fs::remove_all(folder_);
    fs::create_directory(folder_);
  }

  fs::path file() const { return folder_ / "experiment.yaml"; }
  fs::path results() const { return folder_ / "run"; }

  /// If the run fails in the same way with these events, it takes the place of `file()` and `results()`.
  bool fails_with(const std::vector<Event>& events) {
    const fs::path tried_file = folder_ / "try.yaml";
    const fs::path tried_results = folder_ / "try";
    experiment_.script.events = events;
    write_file(tried_file, resolved_yaml(experiment_));
    Subprocess run({sibling_program("vgrid"), "run", fs::absolute(tried_file), "--quiet", "--record", "-o",
                    fs::absolute(tried_results)},
                   {});
    while (!run.ends_within(100ms)) throw_if_interrupted();
    const Verdict verdict(tried_results);
    const bool fails = verdict.failure == failure_ && verdict.is_replayable;
    fs::remove_all(fails ? results() : tried_results);
    if (fails) fs::rename(tried_results, results());
    fails ? fs::rename(tried_file, file()) : static_cast<void>(fs::remove(tried_file));
    return fails;
  }

 private:
  Experiment experiment_;
  fs::path folder_;
  std::string failure_;
};

}  // namespace

std::string narrow_failure(const sweep::SweepResults& results, std::size_t point, std::size_t repeat) {
  const sweep::Point& place = results.plan.points[point];
  const fs::path found = results.folder / place.results(repeat);
  const fs::path file = results.folder / place.experiment();
  const Verdict verdict(found);
  Experiment experiment = load_experiment(file, {});
  experiment.seed = place.seeds[repeat];
  std::string text = fmt::format("The seed {} fails: {}\n", experiment.seed,
                                 printable(results.yields[point][repeat].reason));
  std::string command = verdict.is_replayable && !verdict.is_repeatable
                            ? "vgrid replay " + shell_word(found)
                            : fmt::format("vgrid run {} --seed {}", shell_word(file), experiment.seed);
  if (!verdict.is_replayable)
    return text +
           fmt::format(
               "That run cannot be replayed, and its summary.json says why. This may fail again:\n  {}\n",
               command);
  if (const std::vector<Event> all =
          single_events(experiment, later(verdict.end, experiment.time.control_delay));
      !all.empty()) {
    Trials trials(std::move(experiment), results.folder / "failure", verdict.failure);
    if (trials.fails_with(all)) {
      const std::size_t needed =
          shrink(all, [&](const std::vector<Event>& events) { return trials.fails_with(events); }).size();
      text += fmt::format("It needs {} of its {}. They are in {}\n", needed, counted(all.size(), "event"),
                          trials.file().string());
      command = verdict.is_repeatable ? "vgrid run " + shell_word(trials.file())
                                      : "vgrid replay " + shell_word(trials.results());
    }
  }
  return text + fmt::format("This repeats it:\n  {}\n", command);
}

}  // namespace vgrid
