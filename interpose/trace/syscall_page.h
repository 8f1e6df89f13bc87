// The part of a busy guest's address space that belongs to the fast path. This header is also compiled into
// code that runs in guests, so it must need no library.
#pragma once

#include <cstdint>

namespace vgrid {

constexpr std::uint64_t kPageSize = 4096;

namespace fast {

/// Begins with the one `syscall` instruction from which the seccomp filter lets a few calls through. The code
/// for transfers follows. Neither the loader nor a heap normally comes here.
constexpr std::uint64_t kSyscallPage = 0x6fff0000;
/// The memory that is shared with the worker.
constexpr std::uint64_t kSharedMemory = kSyscallPage + 2 * kPageSize;
constexpr std::uint64_t kEndOfSharedMemory = kSyscallPage + 20 * kPageSize;
/// For the trampolines of a static program, whose code is too far from the vDSO to jump there.
constexpr std::uint64_t kTrampolinePage = kSyscallPage - kPageSize;

}  // namespace fast
}  // namespace vgrid
