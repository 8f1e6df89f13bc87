// The file in which Linux's powercap shows the energy that has been used, in microjoules.
#pragma once

#include "interpose/task/guest_file.h"

namespace vgrid {

constexpr std::string_view kEnergyCounter = "/sys/devices/virtual/powercap/intel-rapl/intel-rapl:0/energy_uj";

inline bool is_energy_counter(const GuestFile& file) {
  return file.status().st_size == 4096 && file.status().st_blocks == 0 && file.link() == kEnergyCounter;
}

}  // namespace vgrid
