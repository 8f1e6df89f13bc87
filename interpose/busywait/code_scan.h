// Finds instructions in a guest's code at which to put breakpoints.
//
// A breakpoint in the middle of an instruction, or in data among the code, would change the program. So these
// give only addresses at which an instruction is known to begin.
#pragma once

#include "interpose/trace/guest_memory.h"
#include "interpose/trace/mappings.h"

namespace vgrid::busywait {

/// The start of the instruction that ends where `code` does, as an offset, if it writes memory and the bytes
/// before it leave no doubt.
std::optional<std::size_t> last_store_in(std::span<const std::uint8_t> code);

/// The offsets of the atomic instructions that lead up to the end of `code`, where an instruction begins.
std::vector<std::size_t> last_atomics_in(std::span<const std::uint8_t> code);

/// The offsets of the atomic instructions in one function's code, but for those that serve only as fences.
std::vector<std::size_t> atomics_in_function(std::span<const std::uint8_t> code);

/// The addresses of those in `code`, which lies at `from`, in the functions that the unwind table of
/// `library` lists.
std::vector<std::uint64_t> atomics_in_library(const GuestMemory& memory, const Mappings& mappings,
                                              const Mapping& library, std::uint64_t from,
                                              std::span<const std::uint8_t> code);

}  // namespace vgrid::busywait
