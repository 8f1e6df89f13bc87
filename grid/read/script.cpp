#include "grid/read/script.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/quantity.h"
#include "grid/limits.h"
#include "grid/read/events.h"
#include "grid/read/trace_file.h"
#include "grid/routes.h"

namespace vgrid {
namespace {

using yaml::Fields;
using yaml::Value;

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
      : fragments_(fragments), experiment_(experiment), directory_(experiment.grid) {}

  Script read() {
    Script script;
    EventReader events(experiment_, directory_, targets_);
    for (const Fragment& fragment : fragments_) {
      const NameScope scope(fragments_, fragment);
      for (const Value& item : fragment.top.items("events"))
        script.events.push_back(events.read(item, scope));
      for (const Value& item : fragment.top.items("traces")) script.traces.push_back(read_trace(item, scope));
      for (const Value& item : fragment.top.items("traffic")) script.traffic.push_back(read_traffic(item));
    }
    return script;
  }

 private:
  Trace read_trace(const Value& item, const NameScope& scope) {
    const Fields fields(item, {"link", "hosts", "set", "file", "repeat"});
    const auto links = fields.find("link");
    const auto hosts = fields.find("hosts");
    if (links.has_value() == hosts.has_value()) item.fail("give either `link` or `hosts`");
    Trace trace{links ? Targets{targets_.links(*links, scope)} : Targets{.hosts = targets_.hosts(*hosts)}};
    const std::vector<std::string> keys = settable_keys(links.has_value());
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
  TargetReader targets_{experiment_.grid, directory_};
  std::optional<Routes> routes_;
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
