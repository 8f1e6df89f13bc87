#include "interpose/trace/syscall_name.h"

#include <fmt/format.h>
#include <seccomp.h>
#include <cstdlib>
#include <memory>

namespace vgrid {

std::string call_name(int number) {
  const std::unique_ptr<char, decltype(&std::free)> name(
      seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number), std::free);
  return name ? name.get() : fmt::format("system call {}", number);
}

}  // namespace vgrid
