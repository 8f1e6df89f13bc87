// What a link or host goes back to when a change that has a `for` ends.
//
// Such changes may overlap. Each setting then follows the latest one that is still on, and with none the last
// change that had no `for`, or else the experiment file.
#pragma once

#include "grid/experiment.h"

namespace vgrid {

class PassingChanges {
 public:
  explicit PassingChanges(const Grid& grid) : grid_(grid) {}

  /// A change with no `for`. It outlasts the passing ones that came before it.
  void set(const Targets& targets, const Change& change);
  /// `change` must stay where it is until its `end`.
  void begin(const Targets& targets, const Change& change);
  /// What must then be set, on each target that needs anything.
  std::vector<std::pair<Targets, Change>> end(const Targets& targets, const Change& change);

 private:
  struct Settings {
    Change lasting;
    /// The oldest first, each with the settings that it still decides.
    std::vector<std::pair<const Change*, Change>> passing;
  };

  template <class Action>
  void for_each(const Targets& targets, Action action);

  const Grid& grid_;
  std::map<LinkId, Settings> links_;
  /// With the mount point of a disk, or else an empty one.
  std::map<std::pair<HostId, std::string>, Settings> hosts_;
};

}  // namespace vgrid
