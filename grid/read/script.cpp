#include "grid/read/script.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "core/quantity.h"
#include "core/text.h"
#include "grid/limits.h"
#include "grid/link_names.h"
#include "grid/read/edge_rules.h"
#include "grid/read/specs.h"
#include "grid/read/texts.h"
#include "grid/read/trace_file.h"
#include "grid/routes.h"

namespace vgrid {
namespace {

using yaml::Fields;
using yaml::Value;

Instant parse_instant(std::string_view text) { return Instant(parse_duration(text)); }

std::vector<std::string> settable_keys(bool of_links) {
  if (of_links) return {"bandwidth", "latency", "jitter", "loss", "state"};
  return {"speed", "load", "state"};
}

template <class Quantity>
BothWays<Quantity> either_way(Quantity value) {
  return {value, value};
}

void set_key(Change& change, const std::string& key, std::string_view text) {
  if (key == "bandwidth") change.bandwidth = either_way(parse_rate(text));
  if (key == "latency") change.latency = either_way(parse_duration(text));
  if (key == "jitter") change.jitter = parse_duration(text);
  if (key == "loss") change.loss = either_way(parse_share(text));
  if (key == "speed") change.speed = parse_speed(text);
  if (key == "load") change.load = parse_load(text);
  if (key == "state") change.up = parse_state(text);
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

// A last row that has the first one's value closes the cycle. Any other lasts as long as the row before it.
void read_period(const Value& value, Trace& trace) {
  std::vector<Trace::Point>& points = trace.points;
  const Duration length = points.back().at - points[0].at;
  const bool closes = points.size() > 1 && points.back().change == points[0].change;
  if (is_duration(value.text())) {
    trace.period = value.parsed(parse_duration);
  } else if (value.choice({"false", "true"}) == 1) {
    if (points.size() < 2) value.fail("a trace of one row has no period; give it, as in `repeat: 60 s`");
    trace.period = length + (closes ? 0s : points.back().at - points[points.size() - 2].at);
  }
  if (closes && trace.period == length) {
    points.pop_back();
  } else if (trace.period && *trace.period <= length) {
    value.fail("must be longer than the trace, which lasts " + to_text(length));
  }
}

class ScriptReader {
 public:
  ScriptReader(const std::vector<Fragment>& fragments, const Experiment& experiment)
      : fragments_(fragments),
        experiment_(experiment),
        directory_(experiment.grid),
        links_(experiment.grid, directory_) {}

  Script read() {
    Script script;
    for (const Fragment& fragment : fragments_) {
      for (const Value& item : fragment.top.items("events"))
        script.events.push_back(read_event(item, fragment));
      for (const Value& item : fragment.top.items("traces"))
        script.traces.push_back(read_trace(item, fragment));
      for (const Value& item : fragment.top.items("traffic")) script.traffic.push_back(read_traffic(item));
    }
    return script;
  }

 private:
  /// A name is looked up in its own fragment, and then in those around it.
  template <class Exists>
  std::string full_name(const std::string& name, const Fragment* fragment, Exists exists) const {
    while (fragment->use && !exists(fragment->full_name(name))) fragment = &fragments_[fragment->parent];
    return fragment->full_name(name);
  }

  Targets read_targets(const Value& item, const Fields& fields, const Fragment& fragment) {
    const auto links = fields.find("link");
    const auto hosts = fields.find("hosts");
    if (links.has_value() == hosts.has_value()) item.fail("give either `link` or `hosts`");
    Targets targets;
    if (hosts) targets.hosts = read_hosts(*hosts, directory_);
    for (const Value& link : fields.items("link")) {
      const std::string name = full_name(link.text(), &fragment,
                                         [&](const std::string& full) { return links_.is_declared(full); });
      const std::vector<LinkId> named = link.blame([&] { return links_.select(name); });
      targets.links.insert(targets.links.end(), named.begin(), named.end());
      count_targets(named.size(), item);
    }
    if (links && targets.links.empty()) links->fail("names no link");
    count_targets(targets.hosts.size(), item);
    return targets;
  }

  void count_targets(std::size_t count, const Value& item) {
    if ((targets_ += count) > limits::kTargets)
      item.fail(
          fmt::format("events and traces name more than the limit of {} links and hosts", limits::kTargets));
  }

  Event read_event(const Value& item, const Fragment& fragment) {
    const Fields any(item, {"at", "link", "hosts", "site", "set", "job", "service", "signal"});
    Event event{any.require("at").parsed(parse_instant)};
    if (any.find("signal") || any.find("job") || any.find("service")) {
      read_signal(item, fragment, event);
      return event;
    }
    if (any.find("site")) {
      read_edge_change(Fields(item, {"at", "site", "set"}), event);
      return event;
    }
    event.targets = read_targets(item, any, fragment);
    const std::vector<std::string> keys = settable_keys(any.find("link").has_value());
    const Fields settings(any.require("set"), keys);
    for (const std::string& key : keys) {
      if (const auto value = settings.find(key);
          value && key != "bandwidth" && key != "latency" && key != "loss")
        value->parsed([&](std::string_view text) { set_key(event.change, key, text); });
    }
    event.change.bandwidth = read_both_ways(settings, "bandwidth", parse_rate);
    event.change.latency = read_both_ways(settings, "latency", parse_duration);
    event.change.loss = read_both_ways(settings, "loss", parse_share);
    if (event.change == Change()) any.require("set").fail("is empty");
    return event;
  }

  void read_edge_change(const Fields& fields, Event& event) {
    const SiteId site =
        fields.require("site").parsed([&](std::string_view name) { return directory_.site(name); });
    event.targets.sites = {site};
    event.edge = read_site_edge(Fields(fields.require("set"), {"firewall", "nat"}), site, experiment_.grid,
                                directory_);
    if (!event.edge.firewall && !event.edge.nat) fields.require("set").fail("is empty");
  }

  void read_signal(const Value& item, const Fragment& fragment, Event& event) {
    const Fields fields(item, {"at", "job", "service", "signal", "hosts"});
    const bool to_service = fields.find("service").has_value();
    if (to_service == fields.find("job").has_value())
      item.fail("a signal goes to either a `job` or a `service`");
    const Task& task = find_task(fields.require(to_service ? "service" : "job"), to_service, fragment);
    event.signal = {task.name, to_service, fields.require("signal").parsed(parse_signal)};
    const auto hosts = fields.find("hosts");
    event.targets.hosts = hosts ? read_hosts(*hosts, directory_) : task.hosts;
    count_targets(event.targets.hosts.size(), item);
    std::ranges::sort(event.targets.hosts);
    const auto is_named = [&](HostId host) { return std::ranges::binary_search(event.targets.hosts, host); };
    if (hosts && std::ranges::none_of(task.hosts, is_named))
      hosts->fail(task.title() + " runs on none of these");
  }

  const Task& find_task(const Value& name, bool is_service, const Fragment& fragment) const {
    const auto find = [&](const std::string& full) {
      return std::ranges::find(experiment_.tasks, lower_case(full),
                               [](const Task& task) { return lower_case(task.name); });
    };
    const auto none = experiment_.tasks.end();
    const auto task =
        find(full_name(name.text(), &fragment, [&](const auto& full) { return find(full) != none; }));
    if (task != none && task->is_service() == is_service) return *task;
    std::vector<std::string> names;
    for (const Task& other : experiment_.tasks) {
      if (other.is_service() == is_service) names.push_back(other.name);
    }
    name.fail(fmt::format("unknown {} \"{}\"{}", is_service ? "service" : "job", name.text(),
                          suggestion(name.text(), names)));
  }

  Trace read_trace(const Value& item, const Fragment& fragment) {
    const Fields fields(item, {"link", "hosts", "set", "file", "repeat"});
    Trace trace{read_targets(item, fields, fragment)};
    const std::vector<std::string> keys = settable_keys(fields.find("link").has_value());
    trace.key = keys[fields.require("set").choice(keys)];
    const Value file = fields.require("file");
    trace.file = std::filesystem::absolute(file.file_path()).lexically_normal();
    trace.points = file.blame([&] {
      return read_trace_file(file.file_path(), trace.key, [&](std::string_view text) {
        Change change;
        set_key(change, trace.key, text);
        return change;
      });
    });
    if ((points_ += trace.points.size()) > limits::kTracePoints)
      file.fail(fmt::format("the traces have more than the limit of {} rows", limits::kTracePoints));
    if (const auto repeat = fields.find("repeat")) read_period(*repeat, trace);
    return trace;
  }

  Traffic read_traffic(const Value& item) {
    const Fields fields(item, {"from", "to", "rate", "at", "until"});
    const auto node = [&](std::string_view name) { return directory_.node(name); };
    Traffic traffic{fields.require("from").parsed(node), fields.require("to").parsed(node),
                    fields.require("rate").parsed(parse_rate)};
    fields.read("at", traffic.at, parse_instant);
    fields.read("until", traffic.until, parse_instant);
    if (traffic.until <= traffic.at) fields.require("until").fail("must be later than `at`");
    if (!routes_) routes_.emplace(experiment_.grid);
    if (!routes_->next_link(traffic.from, traffic.to)) item.fail("no link lies between `from` and `to`");
    return traffic;
  }

  const std::vector<Fragment>& fragments_;
  const Experiment& experiment_;
  Directory directory_;
  LinkNames links_;
  std::optional<Routes> routes_;
  std::size_t targets_ = 0;
  std::size_t points_ = 0;
};

}  // namespace

Script read_script(const std::vector<Fragment>& fragments, const Experiment& experiment) {
  const auto has_script = [](const Fragment& fragment) {
    return fragment.top.find("events") || fragment.top.find("traces") || fragment.top.find("traffic");
  };
  // The look-up tables of a large grid take time to make.
  return std::ranges::any_of(fragments, has_script) ? ScriptReader(fragments, experiment).read() : Script();
}

}  // namespace vgrid
