// The kernel and initramfs that a guest boots, made once and then found in the cache.
#pragma once

#include "grid/vm_spec.h"

namespace vgrid::vm {

struct BootFiles {
  std::filesystem::path kernel;
  /// The user's initrd, if there is one, and then the agent with the modules that it needs.
  std::filesystem::path initramfs;
  /// All of the kernel's modules, if it has any.
  std::optional<std::filesystem::path> modules;
};

BootFiles prepare_boot_files(const VmSpec& spec, const std::filesystem::path& cache);

}  // namespace vgrid::vm
