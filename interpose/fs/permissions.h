// In an ordinary user's run, the kernel knows one user id and lets every guest do what root can. These
// functions check permissions in its place. Each throws the CallError that Linux would give.
#pragma once

#include "interpose/fs/host_files.h"
#include "interpose/task/guest_path.h"

namespace vgrid {

/// `wanted` is of R_OK, W_OK and X_OK.
void check_access(const Call& call, const HostFiles& files, const GuestPath& path, int wanted,
                  bool follow_last_link = true);
/// For making or removing an entry of a folder.
void check_entry_change(const Call& call, const HostFiles& files, const GuestPath& path);
void check_owner(const Call& call, const HostFiles& files, const struct stat& file);

/// Whether those checks can refuse this thread anything.
bool is_restricted(const Call& call);

}  // namespace vgrid
