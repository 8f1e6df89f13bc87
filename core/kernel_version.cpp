#include "core/kernel_version.h"

#include <algorithm>
#include <array>
#include <sstream>

namespace vgrid {
namespace {

KernelVersion parse_version(const std::string& word) {
  KernelVersion version;
  char dot = 0;
  std::istringstream(word) >> version.major >> dot >> version.minor >> dot >> version.patch;
  return version;
}

bool are_of_one_series(KernelVersion a, KernelVersion b) { return a.major == b.major && a.minor == b.minor; }

}  // namespace

KernelVersion KernelVersion::of(std::string_view release, std::string_view details) {
  KernelVersion version = parse_version(std::string(release));
  std::istringstream words{std::string(details)};
  for (std::string word; words >> word;) {
    if (const KernelVersion named = parse_version(word); are_of_one_series(named, version))
      version = std::max(version, named);
  }
  return version;
}

bool KernelVersion::can_lose_replies() const {
  constexpr std::array<KernelVersion, 4> kBackports{{{6, 1, 156}, {6, 6, 112}, {6, 12, 53}, {6, 17, 3}}};
  return *this < KernelVersion{6, 18} && std::ranges::none_of(kBackports, [this](KernelVersion fixed) {
    return are_of_one_series(*this, fixed) && *this >= fixed;
  });
}

}  // namespace vgrid
