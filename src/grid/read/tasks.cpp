#include "grid/read/tasks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include "core/quantity.h"
#include "core/text.h"
#include "grid/directory.h"
#include "grid/limits.h"
#include "grid/ranges.h"

namespace vgrid {
namespace {

using yaml::Fields;
using yaml::Value;

Fields task_fields(const Value& value, Task::Kind kind) {
  std::vector<std::string> keys{"hosts", "run", "after", "at", "count", "files", "env", "user", "timeout"};
  keys.emplace_back(kind == Task::Kind::service ? "ready" : "expect");
  return {value, keys};
}

// The name becomes a folder under logs/.
void check_name(const Value& task) {
  const std::string& name = task.key();
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) || letter == '-' || letter == '_' || letter == '.';
  };
  if (name.empty() || name.size() > 128 || name[0] == '.' || !std::ranges::all_of(name, allowed)) {
    task.fail("not a valid name: use up to 128 letters, digits, -, _ and .");
  }
}

std::vector<HostId> read_hosts(const Value& value, const Directory& directory) {
  std::vector<HostId> hosts;
  std::unordered_set<HostId> seen;
  for (const Value& item : value.items()) {
    for (const std::string_view pattern : split_outside_brackets(item.text())) {
      for (const HostId host : item.blame([&] { return directory.select(pattern); })) {
        if (seen.insert(host).second) hosts.push_back(host);
      }
    }
  }
  if (hosts.empty()) value.fail("selects no host");
  return hosts;
}

std::vector<std::string> read_command(const Value& value) {
  if (!value.is(yaml::Tree::Kind::list)) {
    if (trimmed(value.text()).empty()) value.fail("is empty");
    return {"/bin/sh", "-c", value.text()};
  }
  std::vector<std::string> arguments;
  for (const Value& item : value.items()) arguments.push_back(item.text());
  if (arguments.empty()) value.fail("is empty");
  return arguments;
}

void read_readiness(const Value& value, Task& task) {
  const Fields fields(value, {"port", "log"});
  if (const auto port = fields.find("port")) task.ready_port = port->integer(1, 65535);
  if (const auto log = fields.find("log")) {
    if (log->text().empty()) log->fail("is empty");
    task.ready_log = log->text();
  }
  if (task.ready_port && task.ready_log) value.fail("give either a port or a log text, not both");
}

std::string text_or_empty(const Value& value) { return value.is(yaml::Tree::Kind::null) ? "" : value.text(); }

Task read_task(const Value& value, Task::Kind kind, const Directory& directory) {
  check_name(value);
  const Fields fields = task_fields(value, kind);
  Task task;
  task.kind = kind;
  task.name = value.key();
  task.hosts = read_hosts(fields.require("hosts"), directory);
  task.arguments = read_command(fields.require("run"));
  fields.read("at", task.at, [](std::string_view text) { return Instant(parse_duration(text)); });
  fields.read("timeout", task.timeout, parse_duration);
  if (task.timeout == 0s) fields.require("timeout").fail("must be more than 0 s");
  if (const auto count = fields.find("count"))
    task.count = static_cast<int>(count->integer(1, limits::kInstances));
  if (const auto user = fields.find("user")) task.user = user->text();
  if (const auto ready = fields.find("ready")) read_readiness(*ready, task);
  if (const auto expect = fields.find("expect")) {
    const bool any = lower_case(expect->text()) == "any";
    task.expect = any ? std::nullopt : std::optional(static_cast<int>(expect->integer(0, 255)));
  }
  for (const Value& file : fields.entries("files")) {
    if (file.key().empty() || file.key().ends_with('/')) file.fail("is not the path of a file");
    task.files[file.key()] = text_or_empty(file);
  }
  for (const Value& variable : fields.entries("env")) {
    if (variable.key().empty() || variable.key().find('=') != std::string::npos) {
      variable.fail("is not a name for an environment variable");
    }
    task.environment[variable.key()] = text_or_empty(variable);
  }
  return task;
}

/// Resolves `after`, and refuses cycles and starts that lie past the time limit.
class Ordering {
 public:
  Ordering(std::vector<Task>& tasks, const std::vector<Value>& values) : tasks_(tasks), values_(values) {
    std::map<std::string, std::size_t> by_name;
    std::vector<std::string> names;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      if (!by_name.emplace(lower_case(tasks[i].name), i).second) values[i].fail("this name is used twice");
      names.push_back(tasks[i].name);
    }
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      for (const Value& item : fields(i).items("after")) {
        for (const std::string_view name : split_outside_brackets(item.text())) {
          const auto found = by_name.find(lower_case(name));
          if (found == by_name.end()) {
            item.fail(fmt::format("unknown job or service \"{}\"{}", name, suggestion(name, names)));
          }
          if (std::ranges::count(tasks[i].after, found->second) == 0) tasks[i].after.push_back(found->second);
        }
      }
    }
  }

  void check(const TimeSpec& time) const {
    std::vector<std::size_t> open(tasks_.size());
    std::vector<std::vector<std::size_t>> followers(tasks_.size());
    std::vector<Instant> earliest;
    std::vector<std::size_t> free;
    for (std::size_t i = 0; i < tasks_.size(); ++i) {
      earliest.push_back(tasks_[i].at);
      open[i] = tasks_[i].after.size();
      for (const std::size_t before : tasks_[i].after) followers[before].push_back(i);
      if (open[i] == 0) free.push_back(i);
    }
    while (!free.empty()) {
      const std::size_t i = free.back();
      free.pop_back();
      if (earliest[i] >= Instant(time.limit)) {
        fields(i)
            .require(earliest[i] == tasks_[i].at ? "at" : "after")
            .fail(fmt::format("a start at {} is past the time limit of {}",
                              to_text(earliest[i].time_since_epoch()), to_text(time.limit)));
      }
      for (const std::size_t next : followers[i]) {
        earliest[next] = std::max(earliest[next], earliest[i] + time.control_delay);
        if (--open[next] == 0) free.push_back(next);
      }
    }
    const auto stuck = std::ranges::find_if(open, [](std::size_t count) { return count > 0; });
    if (stuck != open.end()) report_cycle(stuck - open.begin(), open);
  }

 private:
  Fields fields(std::size_t task) const { return task_fields(values_[task], tasks_[task].kind); }

  [[noreturn]] void report_cycle(std::size_t task, const std::vector<std::size_t>& open) const {
    const auto awaited = [&](std::size_t by) {
      return *std::ranges::find_if(tasks_[by].after, [&](std::size_t before) { return open[before] > 0; });
    };
    for (std::vector<bool> seen(tasks_.size()); !seen[task]; task = awaited(task)) seen[task] = true;
    std::string cycle = tasks_[task].name;
    for (std::size_t at = awaited(task); at != task; at = awaited(at)) cycle += " -> " + tasks_[at].name;
    fields(task).require("after").fail(fmt::format("a cycle: {} -> {}", cycle, tasks_[task].name));
  }

  std::vector<Task>& tasks_;
  const std::vector<Value>& values_;
};

}  // namespace

std::vector<Task> read_tasks(const yaml::Fields& top, const Grid& grid, const TimeSpec& time) {
  const Directory directory(grid);
  std::vector<Task> tasks;
  std::vector<Value> values;
  std::size_t instances = 0;
  for (const Task::Kind kind : {Task::Kind::service, Task::Kind::job}) {
    for (const Value& value : top.entries(kind == Task::Kind::service ? "services" : "jobs")) {
      const Task& task = tasks.emplace_back(read_task(value, kind, directory));
      values.push_back(value);
      instances += task.hosts.size() * task.count;
      if (instances > limits::kInstances) {
        value.fail(fmt::format("past the limit of {} instances of jobs and services", limits::kInstances));
      }
    }
  }
  Ordering(tasks, values).check(time);
  return tasks;
}

}  // namespace vgrid
