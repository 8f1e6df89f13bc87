// Reading and writing remote files. The kernel works on the client's copy, so what a call reads is fetched
// before it, and what it has written is noted after it.
#include <elf.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <sstream>

#include "interpose/nfs/file_bytes.h"
#include "interpose/remote_calls/handlers.h"
#include "interpose/remote_calls/path_walk.h"
#include "interpose/task/thread.h"
#include "interpose/task/transfer.h"

namespace vgrid::nfs {
namespace {

Remote regular_file_at(const RemoteCall& remote, int descriptor) {
  const Remote file = remote.file_at(descriptor);
  return file && file.node->is_regular() ? file : Remote();
}

void await_pages(RemoteCall& remote, const Remote& file) {
  // A read fails if another client has removed the file, and the server then says so.
  if (remote.io->pending == 0 && remote.io->has_failed) remote.refresh(file);
  remote.await_io();
}

/// Waits until the client's copy has these pages.
void bring_in(RemoteCall& remote, const Remote& file, Pages pages, bool reads_ahead) {
  Node& node = *file.node;
  await_pages(remote, file);
  if (std::exchange(remote.epoch, node.epoch) != node.epoch) remote.next_page = pages.first;
  if (reads_ahead && remote.next_page < pages.end) {
    remote.next_page = file.client->reader.read(node, {remote.next_page, pages.end}, remote.io);
  } else if (remote.next_page < pages.end) {
    file.client->reader.fetch(node, {std::exchange(remote.next_page, pages.end), pages.end}, remote.io);
  }
  await_pages(remote, file);
}

void bring_in_all(RemoteCall& remote, const Remote& file) {
  await_pages(remote, file);
  const std::string step =
      "fetch " + std::to_string(file.node->id()) + " " + std::to_string(file.node->epoch);
  remote.once(step, [&](const auto& done) {
    file.client->reader.fetch(*file.node, Pages::from(0), remote.io);
    done(0);
  });
}

std::string first_bytes_of(const Remote& file, std::size_t size) {
  return read_bytes(file.client->folder.open(*file.node, O_RDONLY), 0, size).text();
}

void prepare_read(RemoteCall& remote, const Remote& file, const GuestFile& open, std::optional<off_t> offset,
                  std::uint64_t size) {
  if ((open.flags() & O_ACCMODE) == O_WRONLY || size == 0) return;
  const bool is_direct = open.flags() & O_DIRECT;
  // Threads may share the position, and another may move it during the wait.
  const std::uint64_t start = offset ? *offset : lseek(open.fd(), 0, SEEK_CUR);
  if (std::exchange(remote.read_from, start) != start) remote.epoch = 0;
  const Pages pages = Pages::of(start, std::min<std::uint64_t>(size, INT32_MAX));
  if (is_direct) remote.flush(file, true);
  if (remote.epoch == 0) remote.refresh(file);
  if (remote.epoch == 0 && is_direct) file.client->reader.evict(*file.node, pages);
  bring_in(remote, file, pages, !is_direct);
}

/// What follows a write of `size` bytes that ends at `end`.
void finish_write(RemoteCall& remote, const Remote& file, int flags, std::uint64_t end, std::uint64_t size) {
  Client& client = *file.client;
  remote.once("write", [&](const auto& done) {
    client.note_written(*file.node, end - size, size);
    file.node->writers.insert(remote.call.process().pid);
    client.writer.throttle([done] { done(0); });
    if (client.kind() == Client::Kind::own) client.writer.flush(*file.node, false, [] {});
  });
  const bool is_synced = flags & (O_DSYNC | O_DIRECT);
  if (!is_synced && client.kind() != Client::Kind::fuse) return;
  remote.flush(file, is_synced);
  if (const int error = std::exchange(file.node->error, 0)) throw CallError{error};
}

/// `offset` is where the call writes, if not at the file's position.
RemoteCall::Result follow_write(RemoteCall& remote, int descriptor, std::optional<off_t> offset,
                                int more_flags) {
  const Remote file = regular_file_at(remote, descriptor);
  if (!file) return std::nullopt;
  // A write that has failed in the background fails the next one too, until the file is synced or closed.
  if (file.node->error != 0) return Outcome::fail(file.node->error);
  const int flags = remote.call.file(descriptor).flags() | more_flags;
  if (flags & O_APPEND) remote.refresh(file);
  return remote.afterwards([=, &remote](long written) {
    const Remote same = written > 0 ? regular_file_at(remote, descriptor) : Remote();
    if (!same) return written;
    GuestFile& open = remote.call.file(descriptor);
    open.renew_status();
    const off_t end = flags & O_APPEND ? open.status().st_size
                      : offset         ? *offset + written
                                       : lseek(open.fd(), 0, SEEK_CUR);
    finish_write(remote, same, flags, end, written);
    return written;
  });
}

}  // namespace

RemoteCall::Result read_data(RemoteCall& remote) {
  Call& call = remote.call;
  // After an unmount, a daemon expects this error where the socket just ends.
  if (const GuestFile* open = call.find_file(call.integer(0));
      open && remote.mounts.is_fuse_device(open->status()))
    return remote.afterwards(
        [](long result) { return result == 0 || result == -ECONNRESET ? -ENODEV : result; });
  const Remote file = regular_file_at(remote, call.integer(0));
  if (!file) return std::nullopt;
  const Transfer transfer = decode_transfer(call);
  prepare_read(remote, file, call.file(call.integer(0)), transfer.offset, transfer.size);
  // The dynamic linker reads a library's header and then maps it, which only hosts with storage intercept.
  if (!call.host().facts().has_storage() && remote.read_from == 0 && first_bytes_of(file, SELFMAG) == ELFMAG)
    bring_in_all(remote, file);
  return std::nullopt;
}

RemoteCall::Result write_data(RemoteCall& remote) {
  const Call& call = remote.call;
  if (!regular_file_at(remote, call.integer(0))) return std::nullopt;
  const int asked = call.number() == SYS_pwritev2 ? call.integer(5) : 0;
  return follow_write(remote, call.integer(0), decode_transfer(call).offset,
                      (asked & (RWF_SYNC | RWF_DSYNC) ? O_DSYNC : 0) | (asked & RWF_APPEND ? O_APPEND : 0));
}

RemoteCall::Result splice_file(RemoteCall& remote) {
  Call& call = remote.call;
  const bool is_sendfile = call.number() == SYS_sendfile;
  const int source = call.integer(is_sendfile ? 1 : 0);
  const int target = call.integer(is_sendfile ? 0 : 2);
  const Remote from = regular_file_at(remote, source);
  if (!from && !regular_file_at(remote, target)) return std::nullopt;
  if (call.number() == SYS_copy_file_range && from.client != regular_file_at(remote, target).client)
    return Outcome::fail(EXDEV);
  const auto offset_in = [&](std::size_t index) {
    return call.word(index) ? std::optional(call.read<off_t>(index)) : std::nullopt;
  };
  if (from) {
    // One block at a time, so that fetching and sending overlap.
    call.most_bytes = std::min(call.word(is_sendfile ? 3 : 4), kBlockSize);
    prepare_read(remote, from, call.file(source), offset_in(is_sendfile ? 2 : 1), call.most_bytes);
  }
  return follow_write(remote, target, is_sendfile ? std::nullopt : offset_in(3), 0);
}

// vgrid cannot make a page fault wait for the network, so all is fetched now.
RemoteCall::Result map_file(RemoteCall& remote) {
  const Call& call = remote.call;
  const Remote file = call.word(3) & MAP_ANONYMOUS ? Remote() : regular_file_at(remote, call.integer(4));
  if (!file || call.word(1) > INT64_MAX / 2 || call.word(5) > INT64_MAX / 2) return std::nullopt;
  Node& node = *file.node;
  const Pages pages = Pages::of(call.word(5), call.word(1));
  if (remote.epoch == 0) remote.refresh(file);
  bring_in(remote, file, pages, false);
  file.client->note_opened(node);
  node.mapped.add(pages);
  if ((call.word(3) & MAP_SHARED) == 0 || (remote.call.file(call.integer(4)).flags() & O_ACCMODE) != O_RDWR)
    return std::nullopt;
  node.writers.insert(call.process().pid);
  for (const Pages& run : node.mapped_for_writing.missing(pages)) {
    node.mapped_for_writing.add(run);
    file.client->writer.compare_mapped(node, run, true);
  }
  return std::nullopt;
}

RemoteCall::Result run_file(RemoteCall& remote) {
  constexpr int kMostInterpreters = 5;
  constexpr std::size_t kLongestFirstLine = 256;
  const bool relative = remote.call.number() == SYS_execveat;
  PathArgument path = PathArgument::at(remote.call, relative ? 1 : 0, relative);
  for (int level = 0; level < kMostInterpreters; ++level) {
    const Place place = walk(remote, path);
    if (!place.found || !S_ISREG(place.found->status.st_mode)) break;
    if (place.file) {
      remote.ask(*place.file.client, {Operation::get_attributes, place.file.node->id()});
      bring_in_all(remote, place.file);
    }
    const std::string start =
        read_bytes(reopen(place.found->fd.get(), O_RDONLY), 0, kLongestFirstLine).text();
    path = {AT_FDCWD, ""};
    if (!start.starts_with("#!") || !(std::istringstream(start.substr(2, start.find('\0') - 2)) >> path.path))
      break;
  }
  return std::nullopt;
}

RemoteCall::Result advise_on_file(RemoteCall& remote) {
  const Call& call = remote.call;
  const Remote file = regular_file_at(remote, call.integer(0));
  if (!file || call.word(1) > INT64_MAX / 2 || call.word(2) > INT64_MAX / 2) return std::nullopt;
  const Pages pages = call.word(2) == 0 ? Pages{call.word(1) / Pages::kSize, Pages::from(0).end}
                                        : Pages::of(call.word(1), call.word(2));
  const int advice = call.number() == SYS_readahead ? POSIX_FADV_WILLNEED : call.integer(3);
  if (advice == POSIX_FADV_WILLNEED) file.client->reader.fetch(*file.node, pages, nullptr);
  if (advice == POSIX_FADV_DONTNEED) file.client->reader.evict(*file.node, pages);
  if (advice <= POSIX_FADV_SEQUENTIAL) file.node->reads_ahead = advice != POSIX_FADV_RANDOM;
  return std::nullopt;
}

// The holes of the client's copy are only what it has not read.
RemoteCall::Result seek_hole(RemoteCall& remote) {
  Call& call = remote.call;
  const Remote file = regular_file_at(remote, call.integer(0));
  if (!file) return std::nullopt;
  if (call.word(1) >= file.node->size()) return Outcome::fail(ENXIO);
  const std::uint64_t position = call.integer(2) == SEEK_DATA ? call.word(1) : file.node->size();
  return Outcome::answer(lseek(call.file(call.integer(0)).fd(), static_cast<off_t>(position), SEEK_SET));
}

// These would show or copy those holes.
RemoteCall::Result control_file(RemoteCall& remote) {
  const Call& call = remote.call;
  const auto command = static_cast<unsigned>(call.integer(1));
  if (command != FICLONE && command != FICLONERANGE && command != FS_IOC_FIEMAP) return std::nullopt;
  const int source = command == FICLONERANGE ? static_cast<int>(call.read<file_clone_range>(2).src_fd)
                                             : call.integer(command == FICLONE ? 2 : 0);
  if (remote.file_at(call.integer(0)) || remote.file_at(source)) return Outcome::fail(EOPNOTSUPP);
  return std::nullopt;
}

}  // namespace vgrid::nfs
