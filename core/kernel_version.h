// Which release of Linux a kernel is built from.
#pragma once

#include <compare>
#include <string_view>

namespace vgrid {

struct KernelVersion {
  int major = 0;
  int minor = 0;
  int patch = 0;
  auto operator<=>(const KernelVersion&) const = default;

  /// Debian and Ubuntu keep the patch level in `release` at 0. They give the true one in `uname -v` and in
  /// /proc/version_signature, which are the `details`.
  static KernelVersion of(std::string_view release, std::string_view details);
  /// Whether the reply to a held call can be lost if a signal comes at the same moment (before Linux commit
  /// cce436aafc2a).
  bool can_lose_replies() const;
};

}  // namespace vgrid
