#include "grid/read/ordering.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/quantity.h"
#include "core/text.h"
#include "grid/limits.h"
#include "grid/ranges.h"

namespace vgrid {
namespace {

using yaml::Value;

class Ordering {
 public:
  Ordering(std::vector<Task>& tasks, const std::vector<TaskSource>& sources,
           const std::vector<Fragment>& fragments)
      : tasks_(tasks), sources_(sources), fragments_(fragments) {
    for (const Fragment& fragment : fragments) {
      if (fragment.use) define(fragment.name, *fragment.use);
    }
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      define(tasks[i].name, sources[i].entry).push_back(i);
      for (const Fragment* around : enclosing(sources[i].fragment)) {
        if (around->use) meanings_[lower_case(around->name)].push_back(i);
      }
    }
  }

  void resolve() {
    for (std::size_t i = 0; i < tasks_.size(); ++i) {
      std::set<std::size_t> awaited;
      look_up(sources_[i].fields.items("after"), sources_[i].fragment, awaited);
      // Steps come before all jobs and services anyway.
      for (const Fragment* around : enclosing(sources_[i].fragment)) {
        if (tasks_[i].kind != Task::Kind::step) look_up(around->after, around->parent, awaited);
      }
      tasks_[i].after.assign(awaited.begin(), awaited.end());
      if ((waits_ += awaited.size()) > limits::kValues) {
        culprit(i, "after")
            .fail(fmt::format("past the limit of {} waits between jobs and services", limits::kValues));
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
        culprit(i, earliest[i] == tasks_[i].at ? "at" : "after")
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
  std::vector<std::size_t>& define(const std::string& name, const Value& where) {
    const auto [entry, is_new] = meanings_.try_emplace(lower_case(name));
    if (!is_new) where.fail("this name is used twice");
    names_.push_back(name);
    return entry->second;
  }

  /// The fragment and those around it, out to the experiment.
  std::vector<const Fragment*> enclosing(std::size_t fragment) const {
    std::vector<const Fragment*> chain{&fragments_[fragment]};
    while (chain.back()->use) chain.push_back(&fragments_[chain.back()->parent]);
    return chain;
  }

  void look_up(const std::vector<Value>& items, std::size_t fragment, std::set<std::size_t>& awaited) const {
    for (const Value& item : items) {
      for (const std::string_view name : split_outside_brackets(item.text())) {
        auto found = meanings_.end();
        for (const Fragment* scope : enclosing(fragment)) {
          if (found == meanings_.end())
            found = meanings_.find(lower_case(scope->full_name(std::string(name))));
        }
        if (found == meanings_.end()) {
          item.fail(fmt::format("unknown {} \"{}\"{}",
                                tasks_[0].kind == Task::Kind::step ? "step" : "job, service or component",
                                name, suggestion(fragments_[fragment].full_name(std::string(name)), names_)));
        }
        awaited.insert(found->second.begin(), found->second.end());
      }
    }
  }

  /// A task may also wait because its component does, and then has no such key.
  Value culprit(std::size_t task, const char* key) const {
    return sources_[task].fields.find(key).value_or(sources_[task].entry);
  }

  [[noreturn]] void report_cycle(std::size_t task, const std::vector<std::size_t>& open) const {
    const auto awaited = [&](std::size_t by) {
      return *std::ranges::find_if(tasks_[by].after, [&](std::size_t before) { return open[before] > 0; });
    };
    for (std::vector<bool> seen(tasks_.size()); !seen[task]; task = awaited(task)) seen[task] = true;
    std::string cycle = tasks_[task].name;
    for (std::size_t at = awaited(task); at != task; at = awaited(at)) cycle += " -> " + tasks_[at].name;
    culprit(task, "after").fail(fmt::format("a cycle: {} -> {}", cycle, tasks_[task].name));
  }

  std::vector<Task>& tasks_;
  const std::vector<TaskSource>& sources_;
  const std::vector<Fragment>& fragments_;
  /// The tasks that each name stands for.
  std::map<std::string, std::vector<std::size_t>> meanings_;
  std::vector<std::string> names_;
  std::size_t waits_ = 0;
};

}  // namespace

void order_tasks(std::vector<Task>& tasks, const std::vector<TaskSource>& sources,
                 const std::vector<Fragment>& fragments, const TimeSpec& time) {
  Ordering ordering(tasks, sources, fragments);
  ordering.resolve();
  ordering.check(time);
}

}  // namespace vgrid
