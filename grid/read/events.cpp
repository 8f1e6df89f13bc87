#include "grid/read/events.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <set>

#include "core/quantity.h"
#include "core/text.h"
#include "grid/ranges.h"
#include "grid/read/edge_rules.h"
#include "grid/read/specs.h"

namespace vgrid {
namespace {

using yaml::Fields;
using yaml::Value;

Fields event_fields(const Value& item, std::vector<std::string> own) {
  own.insert(own.begin(), {"at", "after", "every", "until", "for"});
  return {item, own};
}

Fields any_event_fields(const Value& item) {
  return event_fields(
      item, {"link", "hosts", "site", "disk", "set", "job", "service", "signal", "to", "do", "partition"});
}

int parse_signal(std::string_view text) {
  const std::string name = lower_case(trimmed(text));
  for (int number = 1; number < NSIG; ++number) {
    const char* known = sigabbrev_np(number);
    if (name == std::to_string(number)) return number;
    if (known && (name == lower_case(known) || name == "sig" + lower_case(known))) return number;
  }
  throw InputError(fmt::format("\"{}\" is not a signal such as TERM, SIGUSR1 or 9", text));
}

Duration read_span(const Value& value) {
  const Duration span = value.parsed(parse_duration);
  if (span == 0s) value.fail("must be more than 0 s");
  return span;
}

/// The names under `one_of`, which sets `is_drawn`, or else the value itself.
Value names_in(const Value& value, bool& is_drawn) {
  is_drawn = value.is(yaml::Tree::Kind::map);
  return is_drawn ? Fields(value, {"one_of"}).require("one_of") : value;
}

}  // namespace

Event EventReader::read(const Value& item, const NameScope& scope) {
  const Fields fields = any_event_fields(item);
  if (!fields.find("after") && !fields.find("every")) fields.require("at");
  Event event = read_effect(item, scope);
  read_times(fields, scope, event);
  return event;
}

Event EventReader::read_from_guest(const std::string& text) {
  const Value item(yaml::parse(text, "vgrid-event"));
  const Fields fields = any_event_fields(item);
  if (const auto after = fields.find("after")) after->fail("is only for the events in the experiment file");
  Event event = read_effect(item, {});
  read_times(fields, {}, event);
  return event;
}

Event EventReader::read_effect(const Value& item, const NameScope& scope) {
  const Fields any = any_event_fields(item);
  if (any.find("partition"))
    return {.partition = read_partition(event_fields(item, {"partition"}).require("partition"))};
  if (any.find("signal") || any.find("do") || any.find("job") || any.find("service"))
    return read_action(item, scope);
  if (any.find("disk")) return read_disk_change(item);
  return any.find("site") ? read_edge_change(item) : read_change(item, scope);
}

void EventReader::read_times(const Fields& fields, const NameScope& scope, Event& event) const {
  using Kind = TaskAction::Kind;
  fields.read("at", event.at, parse_instant);
  std::set<std::size_t> awaited;
  for (const Value& name : fields.items("after")) {
    for (const std::size_t task : tasks_named(name, scope)) awaited.insert(task);
  }
  event.after.assign(awaited.begin(), awaited.end());
  if (const auto every = fields.find("every")) {
    const bool is_mean = every->is(yaml::Tree::Kind::map);
    event.every = {read_span(is_mean ? Fields(*every, {"mean"}).require("mean") : *every), is_mean};
    if (event.every->length < 1ms) every->fail("must be 1 ms or more");
  }
  if (const auto until = fields.find("until")) {
    if (!event.every) until->fail("ends an event that has `every`. To take an event back, give it `for`");
    if ((event.until = until->parsed(parse_instant)) <= event.at) until->fail("must be later than `at`");
  }
  const auto lasts = fields.find("for");
  if (!lasts) return;
  event.lasts = read_span(*lasts);
  const bool is_final_action =
      event.action && event.action->kind != Kind::stop && event.action->kind != Kind::pause;
  if (is_final_action || !event.targets.sites.empty() || (event.partition && event.partition->groups.empty()))
    lasts->fail("is only for a change to links, hosts or disks, a partition, `do: stop` and `do: pause`");
}

// The name of a component stands for all its tasks.
std::vector<std::size_t> EventReader::tasks_named(const Value& name, const NameScope& scope) const {
  const auto named = [&](const std::string& full) {
    std::vector<std::size_t> found;
    for (std::size_t i = 0; i < experiment_.tasks.size(); ++i) {
      if ((lower_case(experiment_.tasks[i].name) + ".").starts_with(lower_case(full) + "."))
        found.push_back(i);
    }
    return found;
  };
  std::vector<std::size_t> tasks;
  for (const std::string_view one : split_outside_brackets(name.text())) {
    const auto found = named(
        scope.full_name(std::string(one), [&](const std::string& full) { return !named(full).empty(); }));
    tasks.insert(tasks.end(), found.begin(), found.end());
    if (!found.empty()) continue;
    std::vector<std::string> names;
    for (const Task& task : experiment_.tasks) names.push_back(task.name);
    name.fail(fmt::format("unknown job, service or component \"{}\"{}", one, suggestion(one, names)));
  }
  return tasks;
}

const Task& EventReader::find_task(const Value& name, bool is_service, const NameScope& scope) const {
  const auto find = [&](const std::string& full) {
    return std::ranges::find(experiment_.tasks, lower_case(full),
                             [](const Task& task) { return lower_case(task.name); });
  };
  const auto none = experiment_.tasks.end();
  const auto task = find(scope.full_name(name.text(), [&](const auto& full) { return find(full) != none; }));
  if (task != none && task->is_service() == is_service) return *task;
  std::vector<std::string> names;
  for (const Task& other : experiment_.tasks) {
    if (other.is_service() == is_service) names.push_back(other.name);
  }
  name.fail(fmt::format("unknown {} \"{}\"{}", is_service ? "service" : "job", name.text(),
                        suggestion(name.text(), names)));
}

Event EventReader::read_change(const Value& item, const NameScope& scope) {
  const Fields fields = event_fields(item, {"link", "hosts", "set"});
  const auto links = fields.find("link");
  const auto hosts = fields.find("hosts");
  if (links.has_value() == hosts.has_value()) item.fail("give either `link` or `hosts`");
  Event event;
  if (links) event.targets.links = targets_.links(names_in(*links, event.draws_target), scope);
  if (hosts) event.targets.hosts = targets_.hosts(names_in(*hosts, event.draws_target));
  std::vector<std::string> keys = settable_keys(links.has_value());
  if (hosts) keys.insert(keys.end(), {"clock", "drift"});
  const Fields settings(fields.require("set"), keys);
  for (const std::string& key : keys) {
    if (const auto value = settings.find(key);
        value && key != "bandwidth" && key != "latency" && key != "loss")
      value->parsed([&](std::string_view text) { set_key(event.change, key, text); });
  }
  event.change.bandwidth = read_both_ways(settings, "bandwidth", parse_rate);
  event.change.latency = read_both_ways(settings, "latency", parse_duration);
  event.change.loss = read_both_ways(settings, "loss", parse_share);
  if (event.change == Change()) fields.require("set").fail("is empty");
  return event;
}

Event EventReader::read_disk_change(const Value& item) {
  const Fields fields = event_fields(item, {"hosts", "disk", "set"});
  Event event;
  event.targets.hosts = targets_.hosts(names_in(fields.require("hosts"), event.draws_target));
  event.targets.disk = fields.require("disk").parsed(parse_mount_point);
  for (const HostId host : event.targets.hosts) {
    if (!experiment_.grid.spec_of(host).disks.contains(event.targets.disk))
      fields.require("disk").fail(
          fmt::format("{} has no disk at {}", experiment_.grid.name_of(host), event.targets.disk));
  }
  const Fields settings(fields.require("set"), {"read", "write", "latency", "state"});
  settings.read("read", event.change.read, parse_rate);
  settings.read("write", event.change.write, parse_rate);
  settings.read("latency", event.change.disk_latency, parse_duration);
  settings.read("state", event.change.disk_works, parse_state);
  if (event.change == Change()) fields.require("set").fail("is empty");
  return event;
}

Event EventReader::read_edge_change(const Value& item) const {
  const Fields fields = event_fields(item, {"site", "set"});
  const SiteId site =
      fields.require("site").parsed([&](std::string_view name) { return directory_.site(name); });
  // GCC 12 destroys a nested aggregate twice if a later initializer throws.
  Event event;
  event.targets.sites = {site};
  event.edge =
      read_site_edge(Fields(fields.require("set"), {"firewall", "nat"}), site, experiment_.grid, directory_);
  if (!event.edge.firewall && !event.edge.nat) fields.require("set").fail("is empty");
  return event;
}

Event EventReader::read_action(const Value& item, const NameScope& scope) {
  using Kind = TaskAction::Kind;
  const Fields fields = event_fields(item, {"job", "service", "signal", "to", "do", "hosts"});
  const bool to_service = fields.find("service").has_value();
  if (to_service == fields.find("job").has_value())
    item.fail("a signal goes to either a `job` or a `service`, and so does `do`");
  const Task& task = find_task(fields.require(to_service ? "service" : "job"), to_service, scope);
  TaskAction action{task.name, to_service};
  if (const auto kind = fields.find("do")) {
    if (fields.find("signal") || fields.find("to")) kind->fail("cannot go with `signal` or `to`");
    action.kind = static_cast<Kind>(kind->choice({kTaskActionNames.begin(), kTaskActionNames.end()}));
    if (!to_service && action.kind != Kind::pause && action.kind != Kind::resume)
      kind->fail("a job runs once, so it can only `pause` and `resume`. To end it, send it a `signal`");
  } else {
    action.signal = fields.require("signal").parsed(parse_signal);
    if (const auto to = fields.find("to")) action.is_for_main = to->choice({"all", "main"}) == 1;
  }
  Event event{.targets = {.hosts = task.hosts}, .action = action};
  targets_.count(task.hosts.size(), item);
  if (const auto hosts = fields.find("hosts")) {
    std::vector<HostId> named = targets_.hosts(names_in(*hosts, event.draws_target));
    std::ranges::sort(named);
    std::erase_if(event.targets.hosts, [&](HostId host) { return !std::ranges::binary_search(named, host); });
    if (event.targets.hosts.empty()) hosts->fail(task.title() + " runs on none of these");
  }
  std::ranges::sort(event.targets.hosts);
  return event;
}

HostPartition EventReader::read_partition(const Value& value) {
  HostPartition partition{.is_one_way = value.is(yaml::Tree::Kind::map)};
  if (!partition.is_one_way && !value.is(yaml::Tree::Kind::list))
    value.fail("must be groups of hosts, as in [[n1], [n2, n3]], or {from: n1, to: n2}, or [] to heal");
  const std::vector<Value> groups = partition.is_one_way
                                        ? std::vector{Fields(value, {"from", "to"}).require("from"),
                                                      Fields(value, {"from", "to"}).require("to")}
                                        : value.items();
  if (groups.size() == 1)
    value.fail("needs two groups or more, as hosts that are in no group reach all others");
  std::set<HostId> placed;
  for (const Value& group : groups) {
    bool is_drawn = false;
    std::vector<HostId> hosts = targets_.hosts(names_in(group, is_drawn));
    if (is_drawn && std::exchange(partition.drawn_group, partition.groups.size()))
      group.fail("only one group can have `one_of`");
    for (const HostId host : hosts) {
      if (!is_drawn && !placed.insert(host).second)
        group.fail(experiment_.grid.name_of(host) + " is in two groups");
    }
    std::ranges::sort(hosts);
    partition.groups.push_back(std::move(hosts));
  }
  return partition;
}

}  // namespace vgrid
