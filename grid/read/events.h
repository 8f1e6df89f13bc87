// Reads one event, from an experiment file or from a guest.
#pragma once

#include "grid/read/targets.h"

namespace vgrid {

class EventReader {
 public:
  EventReader(const Experiment& experiment, const Directory& directory, TargetReader& targets)
      : experiment_(experiment), directory_(directory), targets_(targets) {}

  Event read(const yaml::Value& item, const NameScope& scope);
  /// What a guest has given to `vgrid-event`. Its times count from when it arrives.
  Event read_from_guest(const std::string& text);

 private:
  Event read_effect(const yaml::Value& item, const NameScope& scope);
  void read_times(const yaml::Fields& fields, const NameScope& scope, Event& event) const;
  std::vector<std::size_t> tasks_named(const yaml::Value& name, const NameScope& scope) const;
  const Task& find_task(const yaml::Value& name, bool is_service, const NameScope& scope) const;
  Event read_change(const yaml::Value& item, const NameScope& scope);
  Event read_disk_change(const yaml::Value& item);
  Event read_edge_change(const yaml::Value& item) const;
  Event read_action(const yaml::Value& item, const NameScope& scope);
  HostPartition read_partition(const yaml::Value& value);

  const Experiment& experiment_;
  const Directory& directory_;
  TargetReader& targets_;
};

}  // namespace vgrid
