// Charges for files on a disk that guests have mapped.
//
// vgrid sees no page fault. So after a turn it looks which pages have come into the page tables, and the
// thread waits for those before its next step. Pages that were written are found by their hashes, when it
// matters.
#pragma once

#include "interpose/fs/disk_files.h"

namespace vgrid {

/// The thread has just mapped this part of the file at `address`.
void note_mapping(Thread& thread, DiskFile& file, const GuestFile& open, std::uint64_t address, Pages pages);
/// Call after each turn.
void note_page_faults(Thread& thread, DiskFiles& files, bool must_repeat);
/// Whether the thread must still wait for pages that it has touched. If so, it is started again later.
bool awaits_page_faults(Thread& thread, HostContext& host, DiskFiles& files);
/// Marks as dirty what the process has written between these addresses, and returns the files mapped there.
std::vector<DiskFile*> find_mapped_writes(Thread& thread, DiskFiles& files, std::uint64_t start = 0,
                                          std::uint64_t end = UINT64_MAX);

}  // namespace vgrid
