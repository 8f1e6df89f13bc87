// Reading, writing and syncing files that are on one of a host's disks.
#include "interpose/syscalls/disk_calls.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "interpose/syscalls/data_calls.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/thread.h"

namespace vgrid {
namespace {

/// A length of zero stands for the rest of the file.
Pages pages_asked(const Call& call) {
  const auto [offset, size] = std::pair(static_cast<off_t>(call.word(1)), static_cast<off_t>(call.word(2)));
  if (offset < 0 || size < 0) throw CallError{EINVAL};
  return size == 0 ? Pages{offset / Pages::kSize, Pages::from(0).end} : Pages::of(offset, size);
}

int flags_of_write(const Call& call, const GuestFile& open) {
  const int asked = call.number() == SYS_pwritev2 ? call.integer(5) : 0;
  return open.flags() | (asked & RWF_SYNC ? O_SYNC : 0) | (asked & RWF_DSYNC ? O_DSYNC : 0);
}

// The kernel would write all that the call names.
Outcome write_first_part(Call& call, const GuestFile& open, const Transfer& transfer, std::uint64_t offset,
                         std::uint64_t size) {
  const Fd buffered = reopen(open.fd(), O_WRONLY);
  std::uint64_t done = 0;
  while (done < size) {
    const std::span<char> bytes = transfer_buffer(size - done);
    call.memory().gather(transfer.parts, done, bytes);
    const ssize_t written = pwrite(buffered ? buffered.get() : open.fd(), bytes.data(), bytes.size(),
                                   static_cast<off_t>(offset + done));
    if (written < 0) return Outcome::fail(errno);
    done += written;
  }
  if (!transfer.offset) lseek(open.fd(), static_cast<off_t>(offset + size), SEEK_SET);
  return Outcome::answer(static_cast<long>(call.progress = size));
}

/// As on Linux, a sync reports a write that has failed in the background, and does so once.
Outcome end_sync(const DiskWait& wait, DiskFile* file) {
  if (wait.io->pending == 0 && file && std::exchange(file->has_error, false)) return Outcome::fail(EIO);
  return wait.then(Outcome::answer(0));
}

}  // namespace

DiskFile* find_on_disk(const Call& call, HostFiles& files, const GuestFile& file, bool changes) {
  return files.on_disk && call.process().charged && (file.flags() & O_PATH) == 0
             ? files.on_disk->find(file, changes)
             : nullptr;
}

std::uint64_t position_in(const GuestFile& file, std::optional<off_t> offset, bool writes) {
  if (writes && (file.flags() & O_APPEND)) return file.status().st_size;
  return offset ? *offset : lseek(file.fd(), 0, SEEK_CUR);
}

DiskWait::DiskWait(Call& call)
    : io(std::make_shared<IoWait>(
          IoWait{[&host = call.host(), &thread = call.thread()] { host.scheduler().wake(thread); }})) {}

Outcome DiskWait::then(Outcome done) const {
  if (io->pending > 0) return wait();
  return io->has_failed ? Outcome::fail(EIO) : std::move(done);
}

void begin_read(DiskFiles& files, DiskFile& file, const GuestFile& open, std::uint64_t offset,
                std::uint64_t size, const DiskWait& wait) {
  const auto end = static_cast<std::uint64_t>(open.status().st_size);
  if (offset >= end || (open.flags() & O_ACCMODE) == O_WRONLY) return;
  size = std::min(size, end - offset);
  if ((open.flags() & O_DIRECT) == 0) return files.cache().read(file, Pages::of(offset, size), wait.io);
  files.cache().write_back(file, Pages::of(offset, size), wait.io);
  files.cache().read_directly(file, {size}, wait.io);
}

void begin_write(DiskFiles& files, DiskFile& file, const GuestFile& open, int flags, std::uint64_t offset,
                 std::uint64_t size, const DiskWait& wait) {
  files.write(file, open, offset, size, flags & O_DIRECT ? nullptr : wait.io);
  if (flags & O_DSYNC) files.sync(file, (flags & O_SYNC) != O_SYNC, wait.io);
  if ((flags & O_DIRECT) == 0) return;
  files.cache().write_back(file, Pages::of(offset, size), wait.io);
  files.cache().evict(file, Pages::of(offset, size));
}

Outcome read_from_disk(Call& call, DiskFiles& files, DiskFile& file, const GuestFile& open,
                       const Transfer& transfer) {
  auto& wait = call.state<DiskWait>(call);
  if (!std::exchange(wait.has_begun, true))
    begin_read(files, file, open, position_in(open, transfer.offset, false), transfer.size, wait);
  return wait.io->pending > 0 && (transfer.flags & MSG_DONTWAIT) ? Outcome::fail(EAGAIN)
                                                                 : wait.then(Outcome::pass());
}

// The bytes are written first, and then the thread waits. Others must find the file as the page cache has it.
Outcome write_to_disk(Call& call, DiskFiles& files, DiskFile& file, const GuestFile& open,
                      const Transfer& transfer) {
  auto& wait = call.state<DiskWait>(call);
  if (call.progress > 0) return wait.then(Outcome::answer(static_cast<long>(call.progress)));
  const std::uint64_t offset = position_in(open, transfer.offset, true);
  const std::uint64_t size = files.room_for(file, offset, transfer.size);
  if (size == 0) return Outcome::fail(ENOSPC);
  begin_write(files, file, open, flags_of_write(call, open), offset, size, wait);
  if (size < transfer.size) return wait.then(write_first_part(call, open, transfer, offset, size));
  if (wait.io->pending == 0) return Outcome::pass();
  Outcome outcome = Outcome::nonblocking_try([wait](Call&, long result) {
    const Outcome next = result < 0 ? Outcome::answer(result) : wait.then(Outcome::answer(result));
    return next.kind == Outcome::Kind::wait ? Outcome::wait_at_exit(next.waiting) : next;
  });
  outcome.cannot_block = true;
  return outcome;
}

namespace calls {

Outcome fsync(Call& call, HostFiles& files) {
  const GuestFile& open = call.file(call.integer(0));
  DiskFile* file = find_on_disk(call, files, open, true);
  const auto folders_disk =
      S_ISDIR(open.status().st_mode) ? files.on_disk->disk_of(open.link()) : std::nullopt;
  if ((!file && !folders_disk) || (open.flags() & O_PATH)) return Outcome::pass();
  auto& wait = call.state<DiskWait>(call);
  if (std::exchange(wait.has_begun, true)) return end_sync(wait, file);
  if (file) {
    find_mapped_writes(call.thread(), *files.on_disk);
    files.on_disk->sync(*file, call.number() == SYS_fdatasync, wait.io);
  } else {
    files.on_disk->journal(*folders_disk).commit(wait.io);
  }
  return end_sync(wait, file);
}

Outcome sync(Call& call, HostFiles& files) {
  auto& wait = call.state<DiskWait>(call);
  if (!std::exchange(wait.has_begun, true)) {
    find_mapped_writes(call.thread(), *files.on_disk);
    for (std::size_t disk = 0; disk < call.host().facts().disks.size(); ++disk) {
      if (call.number() == SYS_sync || files.on_disk->disk_of(call.file(call.integer(0)).link()) == disk)
        files.on_disk->sync_disk(disk, wait.io);
    }
  }
  if (call.number() == SYS_sync) wait.io->has_failed = false;
  return wait.then(Outcome::answer(0));
}

Outcome sync_file_range(Call& call, HostFiles& files) {
  DiskFile* file = find_on_disk(call, files, call.file(call.integer(0)), false);
  if (!file) return Outcome::pass();
  auto& wait = call.state<DiskWait>(call);
  if (!std::exchange(wait.has_begun, true) && (call.integer(3) & SYNC_FILE_RANGE_WRITE))
    files.on_disk->cache().write_back(*file, pages_asked(call),
                                      call.integer(3) & SYNC_FILE_RANGE_WAIT_AFTER ? wait.io : nullptr);
  return wait.then(Outcome::answer(0));
}

Outcome msync(Call& call, HostFiles& files) {
  auto& wait = call.state<DiskWait>(call);
  if (!std::exchange(wait.has_begun, true)) {
    for (DiskFile* file :
         find_mapped_writes(call.thread(), *files.on_disk, call.word(0), call.word(0) + call.word(1))) {
      if (call.integer(2) & MS_SYNC) files.on_disk->sync(*file, true, wait.io);
    }
  }
  return wait.then(Outcome::pass());
}

Outcome munmap(Call& call, HostFiles& files) {
  if (files.on_disk)
    find_mapped_writes(call.thread(), *files.on_disk, call.word(0), call.word(0) + call.word(1));
  return Outcome::pass();
}

Outcome fadvise(Call& call, HostFiles& files) {
  DiskFile* file = find_on_disk(call, files, call.file(call.integer(0)), false);
  if (!file) return Outcome::pass();
  PageCache& cache = files.on_disk->cache();
  const Pages pages = pages_asked(call);
  const int advice = call.number() == SYS_readahead ? POSIX_FADV_WILLNEED : call.integer(3);
  if (advice == POSIX_FADV_WILLNEED) {
    cache.fetch(*file, pages, nullptr);
  } else if (advice == POSIX_FADV_DONTNEED) {
    cache.evict(*file, pages);
    cache.write_back(*file, pages, nullptr);
    call.process().faulted_pages.erase(file->number);
  } else if (advice == POSIX_FADV_NORMAL || advice == POSIX_FADV_RANDOM || advice == POSIX_FADV_SEQUENTIAL) {
    file->reads_ahead = advice != POSIX_FADV_RANDOM;
  } else {
    return Outcome::pass();
  }
  return Outcome::answer(0);
}

}  // namespace calls
}  // namespace vgrid
