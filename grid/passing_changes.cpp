#include "grid/passing_changes.h"

#include <algorithm>

namespace vgrid {
namespace {

/// Calls `action` with each setting that stays until it is changed. A step of a clock is no such setting.
template <class Action>
void for_each_setting(Action action) {
  std::apply([&](auto... setting) { (action(setting), ...); },
             std::tuple(&Change::bandwidth, &Change::latency, &Change::jitter, &Change::loss, &Change::speed,
                        &Change::load, &Change::up, &Change::drift, &Change::read, &Change::write,
                        &Change::disk_latency, &Change::disk_works));
}

void overwrite(Change& settings, const Change& change) {
  for_each_setting([&](auto setting) {
    if (change.*setting) settings.*setting = change.*setting;
  });
}

Change settings_at_start(const LinkSpec& link) {
  const LinkSpec back = link.way(false);
  return {.bandwidth = {{link.bandwidth, back.bandwidth}},
          .latency = {{link.latency, back.latency}},
          .jitter = link.jitter,
          .loss = {{link.loss, back.loss}},
          .up = link.up};
}

Change settings_at_start(const HostSpec& host, const std::string& mount) {
  if (mount.empty()) return {.speed = host.speed, .load = host.load, .up = true, .drift = 0};
  const DiskSpec& disk = host.disks.at(mount);
  return {.read = disk.read.value_or(kNoLimit),
          .write = disk.write.value_or(kNoLimit),
          .disk_latency = disk.latency,
          .disk_works = true};
}

}  // namespace

template <class Action>
void PassingChanges::for_each(const Targets& targets, Action action) {
  for (const LinkId link : targets.links)
    action(links_.try_emplace(link, Settings{settings_at_start(grid_[link].spec)}).first->second,
           Targets{{link}});
  for (const HostId host : targets.hosts) {
    const Settings at_start{settings_at_start(grid_.spec_of(host), targets.disk)};
    action(hosts_.try_emplace({host, targets.disk}, at_start).first->second,
           Targets{{}, {host}, {}, targets.disk});
  }
}

void PassingChanges::set(const Targets& targets, const Change& change) {
  for_each(targets, [&](Settings& settings, const Targets&) {
    overwrite(settings.lasting, change);
    for_each_setting([&](auto setting) {
      for (auto& [source, left] : settings.passing) {
        if (change.*setting) (left.*setting).reset();
      }
    });
  });
}

void PassingChanges::begin(const Targets& targets, const Change& change) {
  for_each(targets,
           [&](Settings& settings, const Targets&) { settings.passing.emplace_back(&change, change); });
}

std::vector<std::pair<Targets, Change>> PassingChanges::end(const Targets& targets, const Change& change) {
  std::vector<std::pair<Targets, Change>> steps;
  for_each(targets, [&](Settings& settings, const Targets& target) {
    const auto in_effect = [&] {
      Change all = settings.lasting;
      for (const auto& [source, left] : settings.passing) overwrite(all, left);
      return all;
    };
    const Change before = in_effect();
    std::erase_if(settings.passing, [&](const auto& passing) { return passing.first == &change; });
    Change back = in_effect();
    for_each_setting([&](auto setting) {
      if (back.*setting == before.*setting) (back.*setting).reset();
    });
    if (change.clock) back.clock = -*change.clock;
    if (back != Change()) steps.emplace_back(target, back);
  });
  return steps;
}

}  // namespace vgrid
