#include "grid/read/targets.h"

#include <fmt/format.h>

#include "core/quantity.h"
#include "core/text.h"
#include "grid/limits.h"
#include "grid/read/specs.h"
#include "grid/read/texts.h"

namespace vgrid {
namespace {

template <class Quantity>
BothWays<Quantity> either_way(Quantity value) {
  return {value, value};
}

// Without a sign, it could be taken for the time to set the clock to.
Duration parse_step(std::string_view text) {
  text = trimmed(text);
  if (!text.starts_with('+') && !text.starts_with('-'))
    throw InputError(fmt::format("\"{}\" needs a sign, as it is a step: write +30 s or -30 s", text));
  const Duration size = parse_duration(text.substr(1));
  if (size > limits::kClockStep)
    throw InputError("a clock can be stepped by at most " + to_text(limits::kClockStep));
  return text[0] == '-' ? -size : size;
}

double parse_drift(std::string_view text) {
  const std::string lower = lower_case(trimmed(text));
  std::string_view number = lower;
  if (number.starts_with('+')) number.remove_prefix(1);
  const auto drift =
      number.ends_with("ppm") ? to_number(trimmed(number.substr(0, number.size() - 3))) : std::nullopt;
  if (!drift) throw InputError(fmt::format("\"{}\" is not a drift such as 50 ppm or -12.5 ppm", text));
  if (std::abs(*drift) > limits::kDrift)
    throw InputError(fmt::format("a clock can drift by at most {} ppm", limits::kDrift));
  return *drift;
}

}  // namespace

NameScope::NameScope(const std::vector<Fragment>& fragments, const Fragment& own) {
  for (const Fragment* around = &own; around->use; around = &fragments[around->parent])
    components_.push_back(around);
}

std::string NameScope::full_name(const std::string& name,
                                 const std::function<bool(const std::string&)>& exists) const {
  for (const Fragment* component : components_) {
    if (std::string full = component->full_name(name); exists(full)) return full;
  }
  return name;
}

std::vector<LinkId> TargetReader::links(const yaml::Value& names, const NameScope& scope) {
  std::vector<LinkId> links;
  for (const yaml::Value& link : names.items()) {
    const std::string name =
        scope.full_name(link.text(), [&](const std::string& full) { return links_.is_declared(full); });
    const std::vector<LinkId> named = link.blame([&] { return links_.select(name); });
    links.insert(links.end(), named.begin(), named.end());
    count(named.size(), names);
  }
  if (links.empty()) names.fail("names no link");
  return links;
}

std::vector<HostId> TargetReader::hosts(const yaml::Value& names) {
  std::vector<HostId> hosts = read_hosts(names, directory_);
  count(hosts.size(), names);
  return hosts;
}

void TargetReader::count(std::size_t targets, const yaml::Value& where) {
  if ((targets_ += targets) > limits::kTargets)
    where.fail(
        fmt::format("events and traces name more than the limit of {} links and hosts", limits::kTargets));
}

Instant parse_instant(std::string_view text) { return Instant(parse_duration(text)); }

std::vector<std::string> settable_keys(bool of_links) {
  if (of_links) return {"bandwidth", "latency", "jitter", "loss", "state"};
  return {"speed", "load", "state"};
}

void set_key(Change& change, const std::string& key, std::string_view text) {
  if (key == "bandwidth") change.bandwidth = either_way(parse_rate(text));
  if (key == "latency") change.latency = either_way(parse_duration(text));
  if (key == "jitter") change.jitter = parse_duration(text);
  if (key == "loss") change.loss = either_way(parse_share(text));
  if (key == "speed") change.speed = parse_speed(text);
  if (key == "load") change.load = parse_load(text);
  if (key == "state") change.up = parse_state(text);
  if (key == "clock") change.clock = parse_step(text);
  if (key == "drift") change.drift = parse_drift(text);
}

}  // namespace vgrid
