// What hosts and links use in energy, and cost in money. Prices are in whatever currency the user thinks in.
#pragma once

namespace vgrid {

/// In watts. Between the two it is linear in the busy cores, or in the use of a link's two directions.
struct Power {
  /// `up` is in seconds, and `busy` in seconds of full use.
  double joules(double up, double busy) const { return idle * up + (full - idle) * busy; }

  double idle = 0;
  double full = 0;
  bool operator==(const Power&) const = default;
};

struct HostPrice {
  /// For a core that a guest uses.
  double core_hour = 0;
  /// While the host is up.
  double host_hour = 0;
};

}  // namespace vgrid
