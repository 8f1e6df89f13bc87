// `vgrid sweep`. Each run is a `vgrid run` of its own, which finds itself a core that no other has.
#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <deque>
#include <list>
#include <set>

#include "cli/commands.h"
#include "cli/failure_search.h"
#include "cli/status_line.h"
#include "cli/sweep_folder.h"
#include "core/errors.h"
#include "core/interrupt.h"
#include "core/subprocess.h"
#include "core/text.h"
#include "report/sweep/junit.h"
#include "report/sweep/search.h"
#include "report/sweep/tables.h"
#include "report/terminal_text.h"

namespace vgrid {
namespace {

std::size_t runs_at_once(std::int64_t wanted) {
  if (wanted < 1) throw InputError("-j: must be 1 or more");
  cpu_set_t cores;
  checked(sched_getaffinity(0, sizeof cores, &cores), "list the machine's cores");
  const int most = CPU_COUNT(&cores);
  if (wanted > most)
    fmt::print(stderr, "vgrid: warning: each run needs a core of its own, so -j is {}\n", most);
  return std::min<std::int64_t>(wanted, most);
}

using sweep::Place;

/// In the order of running.
std::optional<Place> first_failure(const sweep::SweepResults& results) {
  for (std::size_t repeat = 0; repeat < results.plan.repeats(); ++repeat) {
    for (std::size_t point = 0; point < results.plan.points.size(); ++point) {
      if (const sweep::Yield& yield = results.yields[point][repeat];
          yield.is_finished() && yield.status != "ok")
        return Place{point, repeat};
    }
  }
  return std::nullopt;
}

class Sweeper {
 public:
  Sweeper(SweepFolder& folder, const SweepArguments& arguments)
      : lock_(folder.lock),
        results_(folder.results),
        quiet_(arguments.quiet),
        until_failure_(arguments.until_failure) {
    // All points have one run before any has its second, so a drift of the machine favours none.
    for (std::size_t repeat = 0; !plan_.goal && repeat < plan_.repeats(); ++repeat) {
      for (std::size_t point = 0; point < plan_.points.size(); ++point) {
        if (!results_.yields[point][repeat].is_finished()) due_.push_back({point, repeat});
      }
    }
    done_ = done_before_ = plan_.goal ? sweep::Search(results_).runs_made() : total_ - due_.size();
    if (until_failure_ && first_failure(results_)) due_.clear();
    if (done_ > 0 && !quiet_)
      fmt::print(stderr, "vgrid: resuming {}, with {} of {} done\n", results_.folder.string(), done_,
                 counted(total_, "run"));
  }

  void run_all(std::size_t at_once) {
    start_more(at_once);
    for (auto saved = started_; !running_.empty();) {
      if (!quiet_ && isatty(2)) show_bar();
      for (Running& run : running_) {
        if (is_interrupted()) run.process.ask_to_end();
      }
      running_.front().process.ends_within(running_.size() == 1 ? 500ms : 50ms);
      if (running_.remove_if([this](Running& run) { return collect(run); }) == 0) continue;
      start_more(at_once);
      if (Clock::now() - saved < 5s) continue;
      sweep::write_tables(results_);
      saved = Clock::now();
    }
    line_.clear();
  }

 private:
  using Clock = std::chrono::steady_clock;
  struct Running {
    Running(Place where, const std::vector<std::string>& words, const Subprocess::Options& options)
        : place(where), process(words, options) {}
    Place place;
    Subprocess process;
  };

  std::optional<Place> take_next() {
    if (plan_.goal) {
      std::set<std::size_t> busy = broken_;
      for (const Running& run : running_) busy.insert(run.place.point);
      return sweep::Search(results_).next(busy);
    }
    if (due_.empty()) return std::nullopt;
    const Place next = due_.front();
    due_.pop_front();
    return next;
  }

  void start_more(std::size_t at_once) {
    for (std::optional<Place> next; running_.size() < at_once && !is_interrupted() && (next = take_next());)
      start(*next);
  }

  void start(Place place) {
    const sweep::Point& point = plan_.points[place.point];
    const std::filesystem::path folder = std::filesystem::absolute(results_.folder);
    // These are of a try that did not finish.
    std::filesystem::remove_all(folder / point.results(place.repeat));
    std::filesystem::remove(folder / point.log(place.repeat));
    std::vector<std::string> words{sibling_program("vgrid"),
                                   "run",
                                   folder / point.experiment(),
                                   "--quiet",
                                   "--seed",
                                   std::to_string(point.seeds[place.repeat]),
                                   "-o",
                                   folder / point.results(place.repeat)};
    if (until_failure_) words.emplace_back("--record");
    // A run that outlives the sweep keeps the folder locked.
    running_.emplace_back(place, words, Subprocess::Options{.input = lock_.get()});
  }

  /// Returns whether the run has ended.
  bool collect(Running& run) {
    if (!run.process.ends_within(0s)) return false;
    const auto [point, repeat] = run.place;
    const int status = shell_status(run.process.wait());
    std::string words = run.process.words();
    if (words.empty() && status != kSucceeded && !is_interrupted())
      words = fmt::format("vgrid ended with status {}", status);
    if (!words.empty()) write_file(results_.folder / plan_.points[point].log(repeat), words + "\n");
    results_.gather(point, repeat);
    const sweep::Yield& yield = results_.yields[point][repeat];
    if (is_interrupted() && !yield.is_finished()) return true;
    ++done_;
    if (!yield.is_finished()) broken_.insert(point);
    failed_ += yield.status != "ok";
    if (until_failure_ && yield.status != "ok") due_.clear();
    std::vector<std::string> label = plan_.assignments(plan_.points[point]);
    label.push_back(fmt::format("repeat {}", repeat + 1));
    const std::string title =
        printable(fmt::format("[{}/{}] {}: {}", done_, total_, fmt::join(label, ", "), yield.status));
    line_.clear();
    if (yield.status != "ok") {
      fmt::print(stderr, "{}: {}\n", title, printable(yield.reason));
    } else if (!quiet_ && !isatty(2)) {
      fmt::print(stderr, "{}\n", title);
    }
    for (const std::string_view line : split(words, '\n')) {
      if (line.starts_with("vgrid: warning") && warnings_.emplace(line).second)
        fmt::print(stderr, "{}\n", line);
    }
    return true;
  }

  void show_bar() {
    constexpr std::size_t kWidth = 30;
    std::string text =
        fmt::format("[{:<{}}] {}/{}", std::string(kWidth * done_ / total_, '#'), kWidth, done_, total_);
    if (failed_ > 0) text += fmt::format(", {} failed", failed_);
    if (done_ > done_before_) {
      const auto left = (Clock::now() - started_) / (done_ - done_before_) * (total_ - done_) / 1s;
      text += fmt::format(", about {}:{:02} min left", left / 60, left % 60);
    }
    line_.show(text);
  }

  const Fd& lock_;
  sweep::SweepResults& results_;
  const sweep::Plan& plan_ = results_.plan;
  bool quiet_;
  bool until_failure_;
  std::size_t total_ = plan_.goal ? plan_.goal->budget : plan_.points.size() * plan_.repeats();
  std::size_t done_ = 0;
  std::size_t done_before_ = 0;
  std::size_t failed_ = 0;
  Clock::time_point started_ = Clock::now();
  std::deque<Place> due_;
  /// The points at which vgrid or the machine has failed. A search tries them again only when it is resumed.
  std::set<std::size_t> broken_;
  std::list<Running> running_;
  std::set<std::string> warnings_;
  StatusLine line_;
};

}  // namespace

int sweep_command(const SweepArguments& arguments) {
  note_interrupts();
  const std::size_t at_once = runs_at_once(arguments.at_once);
  if (arguments.junit &&
      !std::filesystem::is_directory(std::filesystem::absolute(*arguments.junit).parent_path()))
    throw InputError(fmt::format("--junit {}: there is no such folder", arguments.junit->string()));
  SweepFolder folder = open_sweep(arguments);
  const sweep::SweepResults& results = folder.results;
  Sweeper(folder, arguments).run_all(at_once);
  sweep::write_tables(results);
  if (arguments.junit) sweep::write_junit(results, *arguments.junit);
  if (const auto failure =
          arguments.until_failure && !is_interrupted() ? first_failure(results) : std::nullopt) {
    fmt::print("{}", narrow_failure(results, failure->point, failure->repeat));
    return kExperimentFailed;
  }

  std::map<std::string, std::size_t> statuses;
  for (const auto& repeats : results.yields) {
    for (const sweep::Yield& yield : repeats) ++statuses[yield.status];
  }
  if (results.plan.goal) statuses.erase("pending");
  if (!arguments.quiet) {
    std::vector<std::string> counts;
    for (const auto& [status, count] : statuses) counts.push_back(fmt::format("{} {}", count, status));
    fmt::print("{}\n{}Runs: {}. Results are in {}\n", sweep::means_text(results),
               results.plan.repeats() > 1
                   ? "Means of the runs that ended well, ± their 95% confidence intervals.\n"
                   : "",
               fmt::join(counts, ", "), results.folder.string());
    if (results.plan.goal) fmt::print("\n{}", sweep::finding_text(results));
    std::fflush(stdout);
  }
  if (is_interrupted() || statuses.contains("interrupted") ||
      (statuses.contains("pending") && !arguments.until_failure)) {
    fmt::print(stderr, "vgrid: interrupted; the same command resumes the sweep\n");
    return kInterrupted;
  }
  if (statuses.contains("error")) return kMachineFailed;
  if (results.plan.goal) return sweep::Search(results).best() ? kSucceeded : kExperimentFailed;
  return statuses.size() == statuses.count("ok") ? kSucceeded : kExperimentFailed;
}

}  // namespace vgrid
