// What a file system tells of itself, in a run that must repeat. The order of a folder's entries, their inode
// numbers and the free space all depend on what else the machine has done.
#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <regex>

#include "core/bytes.h"
#include "interpose/fs/host_files.h"
#include "interpose/syscalls/data_calls.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/blocking.h"
#include "interpose/task/host_context.h"
#include "interpose/task/memory_limit.h"
#include "interpose/task/thread.h"

namespace vgrid::calls {
namespace {

constexpr std::size_t kNameOffset = offsetof(dirent64, d_name);

/// An entry's position, which stays the same while others come and go. Some file systems take only 31 bits.
off_t position_of(std::string_view name) {
  return name == "." ? 1 : name == ".." ? 2 : 3 + static_cast<off_t>(stable_hash(name) % (INT32_MAX - 4));
}

FolderListing list_folder(const GuestFile& folder) {
  FolderListing listing{InodeKey::of(folder.status())};
  lseek(folder.fd(), 0, SEEK_SET);
  const std::span<char> bytes = transfer_buffer(SIZE_MAX);
  for (ssize_t size = 0; (size = ::getdents64(folder.fd(), bytes.data(), bytes.size())) != 0;) {
    if (size < 0) throw CallError{errno};
    for (ssize_t at = 0; at < size;) {
      dirent64 entry{};
      std::memcpy(&entry, &bytes[at], kNameOffset);
      const std::string name = &bytes[at + kNameOffset];
      listing.entries.push_back({position_of(name), name, entry.d_type});
      at += entry.d_reclen;
    }
  }
  std::ranges::sort(listing.entries, {},
                    [](const auto& entry) { return std::tie(entry.position, entry.name); });
  return listing;
}

/// Empty if the entry has gone since it was listed.
std::string record_of(HostFiles& files, const GuestFile& folder, const FolderListing::Entry& entry) {
  struct stat status {};
  const bool is_known =
      fstatat(folder.fd(), entry.name.c_str(), &status, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) == 0;
  if (!is_known && errno == ENOENT) return "";
  const dirent64 header{
      is_known ? files.virtual_inode(InodeKey::of(status)).number : static_cast<ino_t>(entry.position),
      entry.position, static_cast<unsigned short>((kNameOffset + entry.name.size() + 8) / 8 * 8), entry.type};
  std::string record = std::string(bytes_of(header).substr(0, kNameOffset)) + entry.name;
  record.resize(header.d_reclen);
  return record;
}

// /proc lists processes in the order of their ids, which `ps` counts on.
void hide_inodes_of_proc(Call& call, long size) {
  std::string records(size, '\0');
  call.memory().read_bytes(call.pointer<char>(1), records);
  for (std::size_t at = 0; at < records.size();
       at += header_at<std::uint16_t>(records, at + offsetof(dirent64, d_reclen)))
    records.replace(at, sizeof(ino_t), bytes_of(position_of(&records[at + kNameOffset])));
  call.memory().write_bytes(call.pointer<char>(1), records);
}

/// The device of the files that a link of /proc calls "pipe", "socket" or by a kind of namespace.
dev_t device_named(const std::string& kind) {
  static const auto devices = [] {
    std::array<int, 2> pipe{};
    pipe2(pipe.data(), O_CLOEXEC);
    const GuestFile reading(0, Fd(pipe[0]));
    const Fd writing(pipe[1]);
    return std::array{reading.status().st_dev, GuestFile(0, socket_pair(SOCK_STREAM).first).status().st_dev,
                      GuestFile(0, Fd(::open("/proc/self/ns/pid", O_RDONLY | O_CLOEXEC))).status().st_dev};
  }();
  return devices[kind == "pipe" ? 0 : kind == "socket" ? 1 : 2];
}

}  // namespace

Outcome getdents64(Call& call, HostFiles& files) {
  const GuestFile& folder = call.file(call.integer(0));
  if (!S_ISDIR(folder.status().st_mode) || (folder.flags() & O_PATH)) return Outcome::pass();
  if (folder.status().st_dev == call.host().proc_device) return afterwards(hide_inodes_of_proc);
  off_t position = lseek(folder.fd(), 0, SEEK_CUR);
  FolderListing& listing = call.process().listings[folder.number()];
  if (position == 0 || listing.folder != InodeKey::of(folder.status())) listing = list_folder(folder);

  std::string records;
  auto next = std::ranges::upper_bound(listing.entries, position, {}, &FolderListing::Entry::position);
  while (next != listing.entries.end()) {
    // Entries with one position must be given together.
    std::string more;
    auto end = next;
    for (; end != listing.entries.end() && end->position == next->position; ++end)
      more += record_of(files, folder, *end);
    if (records.size() + more.size() > static_cast<unsigned>(call.integer(2))) break;
    records += more;
    position = std::exchange(next, end)->position;
  }
  const bool has_more = next != listing.entries.end();
  if (records.empty() && !has_more) call.process().listings.erase(folder.number());
  lseek(folder.fd(), position, SEEK_SET);
  call.memory().write_bytes(call.pointer<char>(1), records);
  return records.empty() && has_more ? Outcome::fail(EINVAL) : Outcome::answer(std::ssize(records));
}

Outcome statfs(Call&, HostFiles& files, MemoryLimit& memory) {
  return afterwards([&files, &memory](Call& call, long) {
    constexpr Bytes kUsualSize = DiskFacts::kUsualSize;
    constexpr std::uint64_t kFiles = 1 << 26;
    const GuestPath path = call.number() == SYS_fstatfs ? GuestPath(call, call.integer(0), "")
                                                        : GuestPath::in_argument(call, 0, false);
    const auto found = files.on_disk ? path.find(true) : std::nullopt;
    const auto disk = found ? files.on_disk->disk_of(path_of(found->fd.get())) : std::nullopt;
    if (!disk && !call.host().worker.settings.must_repeat()) return;
    auto system = call.read<struct statfs>(1);
    system.f_fsid = {};
    if (system.f_blocks > 0) {
      const Bytes size = disk ? call.host().facts().disks[*disk].size.value_or(kUsualSize)
                         : system.f_type == TMPFS_MAGIC ? memory.total()
                                                        : kUsualSize;
      const Bytes used = disk ? std::min(files.on_disk->used(*disk), size) : Bytes();
      system.f_bsize = system.f_frsize = Pages::kSize;
      system.f_blocks = size.count / Pages::kSize;
      system.f_bfree = system.f_bavail = (size.count - used.count) / Pages::kSize;
      system.f_files = system.f_ffree = kFiles;
    }
    call.memory().write(call.pointer<struct statfs>(1), system);
  });
}

Outcome readlink(Call& call, HostFiles& files) {
  const std::size_t first = call.number() == SYS_readlinkat ? 1 : 0;
  const std::string path = call.memory().read_path(call.pointer<char>(first));
  if (path.starts_with('/') && !path.starts_with("/proc/") && !path.starts_with("/dev/"))
    return Outcome::pass();
  return with_result([first, &files](Call& done, long size) -> long {
    constexpr long kLongest = 48;
    static const std::regex unnamed(R"(([a-z_]+):\[(\d{1,19})\])");
    std::string target(size > 0 && size < kLongest ? size : 0, '\0');
    done.memory().read_bytes(done.pointer<char>(first + 1), target);
    std::smatch parts;
    if (!target.ends_with(']') || !std::regex_match(target, parts, unnamed)) return size;
    const InodeKey file = files.virtual_inode({device_named(parts[1]), std::stoull(parts[2])});
    const std::string shown =
        fmt::format("{}:[{}]", parts.str(1), file.number).substr(0, done.integer(first + 2));
    // The real target may be longer, and its end must not stay in the buffer.
    done.memory().write_bytes(done.pointer<char>(first + 1),
                              shown + std::string(std::max(size - std::ssize(shown), 0L), '\0'));
    return std::ssize(shown);
  });
}

}  // namespace vgrid::calls
