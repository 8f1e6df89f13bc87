// The `vm` keys of a host.
#pragma once

#include <array>
#include <filesystem>
#include <optional>

namespace vgrid {

struct VmSpec {
  /// `tcg` is stepped. The others run free, and are paused when they are ahead.
  enum class Accel { tcg, tcg_paced, kvm };
  std::optional<std::filesystem::path> kernel;
  std::optional<std::filesystem::path> initrd;
  std::optional<std::filesystem::path> disk;
  Accel accel = Accel::tcg;

  bool is_stepped() const { return accel == Accel::tcg; }
};
constexpr std::array<std::string_view, 3> kAccelNames{"tcg", "tcg-paced", "kvm"};

}  // namespace vgrid
