// What Linux and the processor spend on the things that vgrid does in their place. `cpu: measured` charges
// guests from this table. It is `calibration.calls` in an experiment file.
#pragma once

#include <array>
#include <map>
#include <string>

#include "core/units.h"

namespace vgrid {

struct CallCosts {
  /// A reading of the clock, which needs no system call.
  Duration clock{};
  /// A system call that has next to nothing to do.
  Duration call{};
  /// A poll of one socket that finds nothing, and each further descriptor in it.
  Duration poll{};
  Duration poll_descriptor{};
  /// Going to sleep and coming back.
  Duration sleep{};
  /// Waking a thread that sleeps on a futex, and the time until it runs on another core.
  Duration wake{};
  Duration wake_latency{};
  Duration tcp_send{};
  Duration tcp_send_kib{};
  Duration tcp_receive{};
  Duration tcp_receive_kib{};
  /// From a write on one core until another core reads it.
  Duration cache_line{};
  Duration pause{};
  Duration atomic{};
  Duration thousand_instructions{};

  using ByName = std::map<std::string, Duration>;
  using Field = std::pair<const char*, Duration CallCosts::*>;
  static constexpr std::array<Field, 15> kFields{{
      {"clock", &CallCosts::clock},
      {"call", &CallCosts::call},
      {"poll", &CallCosts::poll},
      {"poll_descriptor", &CallCosts::poll_descriptor},
      {"sleep", &CallCosts::sleep},
      {"wake", &CallCosts::wake},
      {"wake_latency", &CallCosts::wake_latency},
      {"tcp_send", &CallCosts::tcp_send},
      {"tcp_send_kib", &CallCosts::tcp_send_kib},
      {"tcp_receive", &CallCosts::tcp_receive},
      {"tcp_receive_kib", &CallCosts::tcp_receive_kib},
      {"cache_line", &CallCosts::cache_line},
      {"pause", &CallCosts::pause},
      {"atomic", &CallCosts::atomic},
      {"thousand_instructions", &CallCosts::thousand_instructions},
  }};

  /// Each is multiplied by `factor`. Those that are missing are zero.
  static CallCosts from(const ByName& values, double factor = 1) {
    CallCosts costs;
    for (const auto& [name, field] : kFields) {
      if (const auto found = values.find(name); found != values.end())
        costs.*field = scaled(found->second, factor);
    }
    return costs;
  }
};

}  // namespace vgrid
