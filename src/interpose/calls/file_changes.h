// Keeps the virtual times and owners of files in step with the calls that change them.
#pragma once

#include <unistd.h>

#include "interpose/files/guest_path.h"

namespace vgrid {

/// The thread has just made this file.
void note_creation(const Call& call, const struct stat& file, const std::optional<Found>& folder);

/// Runs a call that makes the entry `path`.
Outcome create_entry(Call& call, const GuestPath& path);

/// The file's record, found again where a change has copied it up from the machine's folders.
void carry_over(const Call& call, const struct stat& before, const struct stat& after);

}  // namespace vgrid
