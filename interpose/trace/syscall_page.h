// The one place in a guest from which the seccomp filter lets a few calls through. vgrid's vDSO makes its
// calls there. This header is also compiled into that, so it must need no library.
#pragma once

#include <cstdint>

namespace vgrid::fast {

/// Neither the loader nor a heap normally comes here. The page after it is shared with the worker.
constexpr std::uint64_t kSyscallPage = 0x6fff0000;
constexpr std::uint64_t kPageSize = 4096;

}  // namespace vgrid::fast
