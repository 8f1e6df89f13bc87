#include "grid/read/tasks.h"

#include <fmt/format.h>

#include "core/quantity.h"
#include "core/text.h"
#include "grid/limits.h"
#include "grid/read/file_conflicts.h"
#include "grid/read/ordering.h"
#include "grid/read/specs.h"
#include "grid/read/texts.h"

namespace vgrid {
namespace {

using yaml::Fields;
using yaml::Value;

Fields task_fields(const Value& value, Task::Kind kind) {
  std::vector<std::string> keys{"run", "after", "files", "env", "needs"};
  if (kind != Task::Kind::step)
    keys.insert(keys.end(), {"hosts", "at", "count", "user", "timeout", "limit_rss"});
  if (kind == Task::Kind::step) keys.insert(keys.end(), {"root", "playbook"});
  if (kind == Task::Kind::service) keys.insert(keys.end(), {"ready", "restart"});
  if (kind == Task::Kind::job) keys.insert(keys.end(), {"expect", "provisions"});
  return {value, keys};
}

void read_restart(const Value& value, Task& task) {
  const auto fields =
      value.is(yaml::Tree::Kind::map) ? std::optional(Fields(value, {"when", "delay"})) : std::nullopt;
  task.restart = static_cast<Task::Restart>(
      (fields ? fields->require("when") : value).choice({kRestartNames.begin(), kRestartNames.end()}));
  if (fields) fields->read("delay", task.restart_delay, parse_duration);
}

class TaskReader {
 public:
  TaskReader(const std::vector<Fragment>& fragments, const Experiment& experiment)
      : fragments_(fragments),
        grid_(experiment.grid),
        time_(experiment.time),
        directory_(experiment.grid),
        texts_(experiment.grid, directory_) {}

  /// All tasks of these kinds, as one list in which they may wait for each other.
  std::vector<Task> read_all(std::initializer_list<Task::Kind> kinds) {
    constexpr std::array kKeys{"jobs", "services", "setup"};
    std::vector<Task> tasks;
    std::vector<TaskSource> sources;
    for (const Task::Kind kind : kinds) {
      for (std::size_t i = 0; i < fragments_.size(); ++i) {
        for (const Value& entry : fragments_[i].top.entries(kKeys.at(index(kind)))) {
          tasks.push_back(read(sources.emplace_back(TaskSource{i, entry, task_fields(entry, kind)}), kind));
        }
      }
    }
    // Steps take none of the run's time.
    order_tasks(tasks, sources, fragments_, *kinds.begin() == Task::Kind::step ? TimeSpec() : time_);
    check_file_conflicts(tasks, sources, fragments_, grid_);
    return tasks;
  }

 private:
  Task read(const TaskSource& source, Task::Kind kind) {
    const Fragment& fragment = fragments_[source.fragment];
    Task task{.kind = kind, .name = fragment.full_name(source.entry.key())};
    task.provisions = kind == Task::Kind::job && fragment.use;
    check_task_name(source.entry, task.name);
    if (kind != Task::Kind::step) task.hosts = read_hosts(source.fields.require("hosts"), directory_);
    read_program(source.fields, task);
    read_conduct(source.fields, task);
    if ((instances_ += task.hosts.size() * task.count) > limits::kInstances) {
      source.entry.fail(
          fmt::format("past the limit of {} instances of jobs and services", limits::kInstances));
    }
    return task;
  }

  std::vector<std::string> read_command(const Value& value) {
    if (!value.is(yaml::Tree::Kind::list)) {
      const std::string script = value.is(yaml::Tree::Kind::map) ? texts_.read(value) : value.text();
      if (trimmed(script).empty()) value.fail("is empty");
      return {"/bin/sh", "-c", script};
    }
    std::vector<std::string> arguments;
    for (const Value& item : value.items()) arguments.push_back(item.text());
    if (arguments.empty()) value.fail("is empty");
    return arguments;
  }

  void read_readiness(const Value& value, Task& task) {
    const Fields fields(value, {"port", "log", "run"});
    if (const auto port = fields.find("port")) task.ready_port = port->integer(1, 65535);
    if (const auto log = fields.find("log")) {
      if (log->text().empty()) log->fail("is empty");
      task.ready_log = log->text();
    }
    if (const auto check = fields.find("run")) task.ready_check = read_command(*check);
    if (task.ready_port.has_value() + task.ready_log.has_value() + !task.ready_check.empty() > 1)
      value.fail("give either a port or a log text or a command to run, and only one of them");
  }

  /// What runs, and with what.
  void read_program(const Fields& fields, Task& task) {
    if (const auto root = fields.find("root")) {
      task.base = read_image(*root);
      if (task.base->path == "/")
        root->fail(
            "must be an image or another folder than the machine's own root, such as one from make-root");
    }
    if (const auto playbook = fields.find("playbook")) {
      fields.require("root");
      if (fields.find("run")) playbook->fail("give either this or `run`");
      if (trimmed(task.playbook = texts_.read(*playbook)).empty()) playbook->fail("is empty");
      task.needs["ansible-core"] = "/usr/bin/ansible-playbook";
    } else {
      task.arguments = read_command(fields.require("run"));
    }
    for (const Value& file : fields.entries("files")) {
      if (file.key().empty() || file.key().ends_with('/')) file.fail("is not the path of a file");
      task.files[file.key()] = texts_.read(file);
    }
    for (const Value& variable : fields.entries("env")) {
      if (variable.key().empty() || variable.key().find('=') != std::string::npos) {
        variable.fail("is not a name for an environment variable");
      }
      std::string& text = task.environment[variable.key()] = texts_.read(variable);
      if (!variable.is(yaml::Tree::Kind::text) && text.ends_with('\n')) text.pop_back();
    }
    for (const Value& package : fields.entries("needs")) {
      if (!package.text().starts_with('/')) package.fail("must be the full path of a file in that package");
      task.needs[package.key()] = package.text();
    }
  }

  /// When it runs, as whom, and how it should end.
  void read_conduct(const Fields& fields, Task& task) {
    fields.read("at", task.at, [](std::string_view text) { return Instant(parse_duration(text)); });
    fields.read("timeout", task.timeout, parse_duration);
    if (task.timeout == 0s) fields.require("timeout").fail("must be more than 0 s");
    if (const auto count = fields.find("count"))
      task.count = static_cast<int>(count->integer(1, limits::kInstances));
    if (const auto user = fields.find("user")) task.user = user->text();
    if (const auto ready = fields.find("ready")) read_readiness(*ready, task);
    if (const auto restart = fields.find("restart")) read_restart(*restart, task);
    if (const auto provisions = fields.find("provisions"))
      task.provisions = provisions->choice({"false", "true"}) == 1;
    if (const auto limit = fields.find("limit_rss")) task.limits_rss = limit->choice({"false", "true"}) == 1;
    if (const auto expect = fields.find("expect")) {
      const bool any = lower_case(expect->text()) == "any";
      task.expect = any ? std::nullopt : std::optional(static_cast<int>(expect->integer(0, 255)));
    }
  }

  const std::vector<Fragment>& fragments_;
  const Grid& grid_;
  const TimeSpec& time_;
  Directory directory_;
  TextReader texts_;
  std::size_t instances_ = 0;
};

}  // namespace

void read_tasks(const std::vector<Fragment>& fragments, Experiment& experiment) {
  TaskReader reader(fragments, experiment);
  experiment.tasks = reader.read_all({Task::Kind::service, Task::Kind::job});
  experiment.setup = reader.read_all({Task::Kind::step});
  std::vector<std::string> makers;
  for (const Task& step : experiment.setup) {
    if (step.base) makers.push_back(step.name);
  }
  for (const Site& site : experiment.grid.sites) {
    for (const HostGroup& group : site.groups) {
      const std::string step = group.spec.image.value_or(Image()).step;
      if (!step.empty() && std::ranges::count(makers, step) == 0)
        throw InputError(
            fmt::format("the root of {} is to come from \"{}\", which is no set-up step with a `root`{}",
                        group.pattern, step, suggestion(step, makers)));
    }
  }
}

}  // namespace vgrid
