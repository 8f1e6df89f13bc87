// What the calls on files share, on a host that has a disk.
#pragma once

#include "interpose/fs/host_files.h"
#include "interpose/fs/mapped_files.h"
#include "interpose/task/transfer.h"

namespace vgrid {

/// Null if the call takes no time on a disk. What vgrid itself does to start a program never does.
DiskFile* find_on_disk(const Call& call, HostFiles& files, const GuestFile& file, bool changes);
/// Where a read or write begins.
std::uint64_t position_in(const GuestFile& file, std::optional<off_t> offset, bool writes);

/// The requests that one call waits for. As on Linux, no signal ends that wait.
struct DiskWait {
  explicit DiskWait(Call& call);

  static Outcome wait() { return Outcome::wait({.also = Wait::Also::disk}); }
  /// Waits, fails with EIO, or else is `done`.
  Outcome then(Outcome done) const;

  std::shared_ptr<IoWait> io;
  /// Whether the call has already made its requests.
  bool has_begun = false;
};

// These make the requests of a transfer.
void begin_read(DiskFiles& files, DiskFile& file, const GuestFile& open, std::uint64_t offset,
                std::uint64_t size, const DiskWait& wait);
/// Call before the bytes are written. `flags` are the file's, with those that the call adds.
void begin_write(DiskFiles& files, DiskFile& file, const GuestFile& open, int flags, std::uint64_t offset,
                 std::uint64_t size, const DiskWait& wait);

Outcome read_from_disk(Call& call, DiskFiles& files, DiskFile& file, const GuestFile& open,
                       const Transfer& transfer);
Outcome write_to_disk(Call& call, DiskFiles& files, DiskFile& file, const GuestFile& open,
                      const Transfer& transfer);

}  // namespace vgrid
