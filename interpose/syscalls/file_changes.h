// Keeps the virtual times and owners of files in step with the calls that change them.
#pragma once

#include <unistd.h>

#include "interpose/fs/permissions.h"
#include "interpose/task/guest_path.h"

namespace vgrid {

/// The thread has just made this file.
void note_creation(const Call& call, HostFiles& files, int fd, const struct stat& file,
                   const std::optional<Found>& folder);

/// Call once a file has been cut to this size.
void note_shortened(const Call& call, HostFiles& files, const struct stat& file, std::uint64_t size);

/// Runs a call that makes the entry `path`.
Outcome create_entry(Call& call, HostFiles& files, const GuestPath& path);

/// An overlay copies a file of the machine up at its first change, which can give it another inode. This
/// carries the file's record over.
void carry_over(HostFiles& files, const struct stat& before, const struct stat& after);

}  // namespace vgrid
