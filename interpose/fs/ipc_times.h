// The virtual dates of a host's System V objects, which the kernel stamps with the machine's clock.
#pragma once

#include <array>
#include <ctime>
#include <map>
#include <string>

#include "core/units.h"

namespace vgrid {

class IpcTimes {
 public:
  enum class Kind { memory, semaphores, queue };
  /// The first stands for an attach, a `semop` or a send, and the second for a detach or a receive.
  enum Stamp { first_use, second_use, change };
  using Object = std::pair<Kind, int>;

  void note(Object object, Stamp stamp, Duration date) { dates_[object][stamp] = date / 1s; }
  /// For an object that a call has made or found. One that is known already keeps its dates.
  void note_found(Object object, Duration date) { dates_.try_emplace(object, Dates{0, 0, date / 1s}); }
  void forget(Object object) { dates_.erase(object); }

  std::time_t corrected(Object object, Stamp stamp, std::time_t real) const;
  /// Corrects all the dates in a file of /proc/sysvipc.
  std::string corrected_table(const std::string& real) const;

 private:
  using Dates = std::array<std::time_t, 3>;

  std::map<Object, Dates> dates_;
};

}  // namespace vgrid
