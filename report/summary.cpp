#include "report/summary.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/text.h"
#include "core/version.h"
#include "report/terminal_text.h"
#include "report/uncertain_time.h"
#include "report/waiters.h"

namespace vgrid {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMostRowsOfAJob = 8;
constexpr std::size_t kLastWords = 5;

Json seconds_or_null(const std::optional<Instant>& time) { return time ? Json(to_seconds(*time)) : Json(); }

Json to_json(const Instance& instance, const Grid& grid, Instant run_end) {
  Json entry{{"name", instance.task->name},
             {"host", grid.name_of(instance.host)},
             {"rank", instance.rank},
             {"start", seconds_or_null(instance.start)}};
  if (instance.task->is_service()) entry["ready"] = seconds_or_null(instance.ready);
  if (instance.task->is_service()) entry["restarts"] = instance.restarts;
  entry["end"] = seconds_or_null(instance.end);
  entry["exit"] = instance.end && instance.exit ? Json(*instance.exit) : Json();
  entry["cpu_seconds"] = to_seconds(instance.cpu_time);
  const Uncertainty uncertain = instance.uncertain_elapsed(run_end);
  entry["uncertain_seconds"] = {{"total", to_seconds(uncertain.total())},
                                {"short_turns", to_seconds(uncertain.short_turns)},
                                {"spins", to_seconds(uncertain.spins)},
                                {"disturbance", to_seconds(uncertain.disturbance)},
                                {"contention", to_seconds(uncertain.contention)}};
  return entry;
}

/// One row for these instances: from the first start to the last end, with the worst exit.
TextRow row_of(std::span<const Instance> instances, const Grid& grid) {
  const auto text = [](Duration span) { return fmt::format("{:.6f}", to_seconds(span)); };
  Instant start = kNever;
  Instant end{};
  Duration cpu_time{};
  int exit = 0;
  for (const Instance& instance : instances) {
    start = std::min(start, instance.start.value_or(kNever));
    end = std::max(end, instance.end.value_or(kNever));
    cpu_time += instance.cpu_time;
    exit = std::max(exit, instance.exit.value_or(0));
  }
  TextRow row{instances[0].task->name,
              instances.size() == 1 ? instances[0].label(grid) : counted(instances.size(), "instance"),
              "-",
              "-",
              "-",
              "-",
              "-"};
  if (start != kNever) std::tie(row[2], row[5]) = std::pair(text(start.time_since_epoch()), text(cpu_time));
  if (end != kNever)
    std::tie(row[3], row[4], row[6]) =
        std::tuple(text(end.time_since_epoch()), text(end - start), std::to_string(exit));
  return row;
}

std::string tail_of(const std::filesystem::path& log) {
  const Fd file(open(log.c_str(), O_RDONLY | O_CLOEXEC));
  lseek(file.get(), std::max<off_t>(lseek(file.get(), 0, SEEK_END) - 1024, 0), SEEK_SET);
  const std::string tail = read_all(file.get()).value_or("");
  if (trimmed(tail).empty()) return "";
  const auto lines = split(trimmed(tail), '\n');
  std::string text;
  for (const std::string_view line : std::span(lines).last(std::min(lines.size(), kLastWords)))
    text += fmt::format("  {}\n", printable(line));
  return text;
}

}  // namespace

std::optional<LogTail> last_words(const RunReport& report, const ResultsFolder& folder) {
  if (!report.culprit) return std::nullopt;
  for (const Channel channel : {Channel::err, Channel::out}) {
    const std::filesystem::path log = folder.log_of(report.instances[index(*report.culprit)], channel);
    if (std::string text = tail_of(log); !text.empty()) return LogTail{log, std::move(text)};
  }
  return std::nullopt;
}

void write_summary(const RunOutcome& outcome) {
  const auto& [experiment, folder, report, recorder, metrics] = outcome;
  const std::vector<std::string> reasons = outcome.reasons_not_repeatable();
  const Consumption consumption = outcome.consumption();
  Json summary{{"format", 1},
               {"version", version()},
               {"name", experiment.name},
               {"seed", experiment.seed},
               {"status", to_text(report.status)},
               {"machine_failed", report.machine_failed},
               {"virtual_seconds", to_seconds(report.end)},
               {"wall_seconds", to_seconds(report.wall_time)},
               {"energy_joules", consumption.total.joules},
               {"cost", consumption.total.cost},
               {"shared_bytes",
                recorder.records.workers.empty() ? Json() : Json(recorder.records.shared_bytes().count)},
               {"fingerprint", recorder.fingerprint()},
               {"repeatable", reasons.empty()},
               {"not_repeatable_because", reasons},
               {"replayable", outcome.reasons_not_replayable().empty()},
               {"not_replayable_because", outcome.reasons_not_replayable()},
               {"reason", report.reason.empty() ? Json() : Json(report.reason)},
               {"waiting", waiter_lines(report.waiting)},
               {"stacks", Json::array()},
               {"warnings", recorder.warnings()},
               {"metrics", Json::object()},
               {"out_of_memory", Json::array()},
               {"jobs", Json::array()},
               {"services", Json::array()}};
  for (const WaiterGroup& group : group_waiters(report.waiting)) {
    if (group[0]->stack.empty()) continue;
    Json& entry = summary["stacks"].emplace_back(Json{{"frames", group[0]->stack}});
    for (const Waiter* waiter : group) entry["threads"].push_back(waiter->text);
  }
  for (const MetricValue& taken : metrics)
    summary["metrics"][taken.metric->name] = taken.value ? Json(*taken.value) : Json();
  for (const auto& kill : recorder.memory_kills()) {
    summary["out_of_memory"].push_back({{"host", experiment.grid.name_of(kill.host)},
                                        {"time", to_seconds(kill.at)},
                                        {"pid", kill.pid},
                                        {"program", kill.program},
                                        {"bytes", kill.size.count}});
  }
  for (const Instance& instance : report.instances) {
    Json entry = to_json(instance, experiment.grid, report.end);
    const Consumption::Use& use = consumption.instances[&instance - report.instances.data()];
    entry.update({{"energy_joules", use.joules}, {"cost", use.cost}});
    summary[instance.task->is_service() ? "services" : "jobs"].push_back(std::move(entry));
  }
  if (!report.workers.empty()) summary["lookahead_seconds"] = to_seconds(report.lookahead);
  for (const WorkerReport& worker : report.workers) {
    summary["workers"].push_back({{"machine", worker.machine},
                                  {"hosts", worker.hosts},
                                  {"speed", worker.speed},
                                  {"rounds", worker.windows},
                                  {"messages", worker.messages},
                                  {"wall_seconds", to_seconds(worker.running)},
                                  {"wait_seconds", to_seconds(worker.waiting)}});
  }
  replace_file(folder.path() / "summary.json",
               summary.dump(2, ' ', false, Json::error_handler_t::replace) + "\n");
}

std::string job_table(const Experiment& experiment, const RunReport& report) {
  std::vector<TextRow> rows{{"job", "host", "start (s)", "end (s)", "took (s)", "cpu (s)", "exit"}};
  // Components run many small jobs, which would bury the user's own.
  const bool hides_provisioning = std::ranges::any_of(
      experiment.tasks, [](const Task& task) { return !task.is_service() && !task.provisions; });
  for (std::span rest(report.instances); !rest.empty();) {
    const Task& task = *rest[0].task;
    const std::size_t count = task.hosts.size() * task.count;
    const std::size_t per_row = count > kMostRowsOfAJob ? count : 1;
    if (!task.is_service() && !(task.provisions && hides_provisioning))
      rows.push_back(row_of(rest.first(per_row), experiment.grid));
    rest = rest.subspan(per_row);
  }
  return aligned(rows, 2);
}

std::string metrics_text(const std::vector<MetricValue>& metrics) {
  std::string text;
  for (const auto& [metric, value, problem] : metrics) {
    if (value)
      text += printable(trimmed(fmt::format("{}: {:.6g} {}", metric->name, *value, metric->unit))) + "\n";
  }
  return text.empty() ? text : text + "\n";
}

std::string consumption_text(const Grid& grid, const Consumption::Use& total) {
  const std::string text = (grid.has_power() ? fmt::format("energy: {:.6g} J\n", total.joules) : "") +
                           (grid.has_prices() ? fmt::format("cost: {:.6g}\n", total.cost) : "");
  return text.empty() ? text : text + "\n";
}

std::string uncertainty_text(const RunReport& report) {
  std::string text;
  for (const std::string& note : uncertainty_notes(report)) text += printable(note) + "\n";
  return text;
}

std::string failure_text(const RunReport& report, const ResultsFolder* folder) {
  std::string text = report.machine_failed
                         ? report.reason + "\n"
                         : fmt::format("at {:.6f} s: {}\n", to_seconds(report.end), report.reason);
  if (const auto words = folder ? last_words(report, *folder) : std::nullopt)
    text += fmt::format("The end of {}:\n{}", words->log.string(), words->text);
  return report.waiting.empty() ? text : text + "At that time:\n" + waiters_text(report.waiting);
}

}  // namespace vgrid
