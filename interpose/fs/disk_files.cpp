#include "interpose/fs/disk_files.h"

#include <fmt/format.h>
#include <linux/openat2.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/errors.h"
#include "core/text.h"

namespace vgrid {
namespace {

bool is_in_any(std::string_view path, std::initializer_list<std::string_view> folders) {
  return std::ranges::any_of(folders, [&](std::string_view folder) { return is_path_within(path, folder); });
}

}  // namespace

std::string path_of(int fd) {
  std::error_code ignored;
  return std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", fd), ignored);
}

Fd reopen(int fd, int flags) {
  return Fd(open(fmt::format("/proc/self/fd/{}", fd).c_str(), flags | O_CLOEXEC));
}

DiskFiles::DiskFiles(HostContext& host, const ProcessTable& processes, const Inodes& inodes, PageStore& store,
                     std::string root)
    : host_(host),
      processes_(processes),
      inodes_(inodes),
      store_(store),
      root_(std::move(root)),
      random_(host.worker.settings.seed, "disks of " + host.facts().name),
      cache_(host.worker.events, host.facts().owner, host.model, host.facts().cache_size()),
      used_(host.facts().disks.size()) {
  for (std::size_t disk = 0; disk < used_.size(); ++disk)
    journals_.emplace_back(host.worker.events, host.facts().owner, host.model, disk, random_);
}

std::optional<std::size_t> DiskFiles::disk_of(std::string_view path) const {
  if (path.starts_with("/memfd:") ||
      is_in_any(path, {"/proc", "/sys", "/dev", "/grid/shared", "/grid/event"}))
    return std::nullopt;
  return host_.facts().disk_under(path);
}

DiskFile* DiskFiles::find(const InodeKey& key) {
  const auto known = files_.find(key);
  return known == files_.end() ? nullptr : &known->second;
}

DiskFile* DiskFiles::find(int fd, const struct stat& status, bool changes) {
  if (!S_ISREG(status.st_mode)) return nullptr;
  const InodeKey key = InodeKey::of(status);
  if (DiskFile* known = find(key)) return known;
  if (host_.facts().disks.empty() || inodes_.find(key).remote_links) return nullptr;
  const std::string path = path_of(fd);
  const auto disk = disk_of(path);
  const bool is_cached = disk && host_.facts().disks[*disk].mount == "/" &&
                         is_in_any(path, {"/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64"});
  if (!disk || (is_cached && !changes)) return nullptr;
  DiskFile& file = files_[key];
  std::tie(file.key, file.number, file.disk) = std::tuple(key, ++files_seen_, *disk);
  file.is_orphan = status.st_nlink == 0;
  file.data.add(Pages::of(0, status.st_size));
  return &file;
}

std::optional<Found> DiskFiles::look_up(const std::string& path) const {
  const auto root = open_path(AT_FDCWD, root_, 0, 0);
  return root ? open_path(root->fd.get(), path, O_NOFOLLOW, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS)
              : std::nullopt;
}

std::uint64_t DiskFiles::room_for(DiskFile& file, std::uint64_t offset, std::uint64_t size) {
  const std::optional<Bytes> capacity = host_.facts().disks[file.disk].size;
  const Pages pages = Pages::of(offset, size);
  if (!capacity || (used_[file.disk] + pages.count()) * Pages::kSize <= capacity->count) return size;
  std::uint64_t free = (capacity->count - std::min(used(file.disk), *capacity).count) / Pages::kSize;
  for (const Pages& hole : file.data.missing(pages)) {
    for (const Pages& run : file.owned.missing(hole)) {
      if (run.count() > free) return std::max((run.first + free) * Pages::kSize, offset) - offset;
      free -= run.count();
    }
  }
  return size;
}

void DiskFiles::allocate(DiskFile& file, Pages pages) {
  for (const Pages& hole : file.data.missing(pages)) {
    used_[file.disk] += file.owned.add(hole);
    file.has_new_metadata = true;
  }
}

void DiskFiles::write(DiskFile& file, const GuestFile& open, std::uint64_t offset, std::uint64_t size,
                      const Wait& wait) {
  const auto old_size = static_cast<std::uint64_t>(open.status().st_size);
  const std::uint64_t end = offset + size;
  if (file.dirty.pages.count() == 0) file.path = open.link();
  // What the write leaves of its first and last pages must be read first.
  if (offset % Pages::kSize != 0) cache_.fetch(file, Pages::of(offset, 1), wait);
  if (end % Pages::kSize != 0 && end < old_size) cache_.fetch(file, Pages::of(end, 1), wait);
  if (end > old_size) {
    file.dirty.grown_from = file.dirty.grown_from.value_or(old_size);
    file.has_new_metadata = true;
  }
  if (const std::uint64_t kept = std::min(end, file.dirty.grown_from.value_or(old_size));
      offset < kept && !file.is_orphan)
    keep_old_pages(file, open, Pages::of(offset, kept - offset));
  allocate(file, Pages::of(offset, size));
  cache_.write(file, Pages::of(offset, size), wait);
}

void DiskFiles::keep_old_pages(DiskFile& file, const GuestFile& open, Pages pages) {
  Fd readable;
  for (std::uint64_t page = pages.first; page < pages.end; ++page) {
    if (file.dirty.old_pages.contains(page)) continue;
    if (!readable && !(readable = reopen(open.fd(), O_RDONLY))) return;
    file.dirty.old_pages[page] = keep_page(readable, page);
  }
}

void DiskFiles::note_changed(DiskFile& file, Pages pages) {
  allocate(file, pages);
  cache_.write(file, pages, nullptr);
}

void DiskFiles::discard(DiskFile& file, Pages pages) {
  used_[file.disk] -= file.owned.remove(pages);
  file.hashes.erase(file.hashes.lower_bound(pages.first), file.hashes.lower_bound(pages.end));
  cache_.discard(file, pages);
}

void DiskFiles::shorten(DiskFile& file, std::uint64_t size) {
  discard(file, Pages::from(size));
  const auto bound = [size](Unwritten& change) {
    if (change.grown_from >= size) change.grown_from.reset();
  };
  bound(file.dirty);
  for (CachedFile::Request& request : file.requests) bound(request.written);
}

void DiskFiles::sync(DiskFile& file, bool is_data_only, const Wait& wait) {
  cache_.write_back(file, Pages::from(0), wait, true);
  if (std::exchange(file.has_new_metadata, false) || !is_data_only) journal(file.disk).commit(wait);
}

void DiskFiles::sync_disk(std::size_t disk, const Wait& wait) {
  for (DiskFile* file : in_order()) {
    if (file->disk == disk) cache_.write_back(*file, Pages::from(0), wait);
  }
  journal(disk).commit(wait);
}

std::vector<DiskFile*> DiskFiles::in_order() {
  std::vector<DiskFile*> files;
  for (auto& [key, file] : files_) files.push_back(&file);
  std::ranges::sort(files, {}, &DiskFile::number);
  return files;
}

void DiskFiles::forget(const InodeKey& key) {
  DiskFile* file = find(key);
  if (!file) return;
  used_[file->disk] -= file->owned.count();
  cache_.forget(*file);
  files_.erase(key);
}

void DiskFiles::note_renamed(const struct stat& status, const std::string& from, const std::string& to) {
  if (DiskFile* file = find(InodeKey::of(status))) file->path = to;
  if (!S_ISDIR(status.st_mode)) return;
  for (auto& [key, file] : files_) {
    if (is_path_within(file.path, from)) file.path.replace(0, from.size(), to);
  }
}

Bytes DiskFiles::used(std::size_t disk) {
  forget_closed_orphans();
  return {used_[disk] * Pages::kSize};
}

void DiskFiles::forget_closed_orphans() {
  if (std::ranges::none_of(files_, [](const auto& entry) { return entry.second.is_orphan; })) return;
  std::set<InodeKey> open_files;
  for (const auto& [pid, process] : processes_.all()) {
    std::error_code ignored;
    for (const auto& entry :
         std::filesystem::directory_iterator(fmt::format("/proc/{}/fd", process->pid), ignored)) {
      if (struct stat status{}; stat(entry.path().c_str(), &status) == 0)
        open_files.insert(InodeKey::of(status));
    }
  }
  for (const DiskFile* file : in_order()) {
    if (file->is_orphan && !open_files.contains(file->key)) forget(InodeKey(file->key));
  }
}

void DiskFiles::crash() {
  // Linux also writes pages early, as when memory runs short. The seed says how much it has done so.
  constexpr Duration kLongestDirty = 30s;
  const double share_written = random_.fraction();
  std::vector<std::pair<DiskFile*, Loss>> losses;
  for (DiskFile* file : in_order()) {
    std::vector<const Unwritten*> changes;
    for (const CachedFile::Request& request : file->requests) changes.push_back(&request.written);
    file->dirty.chance =
        share_written * std::min(to_seconds(host_.now() - file->dirtied) / to_seconds(kLongestDirty), 1.0);
    changes.push_back(&file->dirty);
    losses.emplace_back(file, Loss::of(changes, random_));
  }
  // With nothing dirty left, the end of one file's requests begins no other's.
  for (const auto& [file, loss] : losses) cache_.discard_dirty(*file);
  for (const auto& [file, loss] : losses) {
    cache_.forget(*file);
    file->has_error = false;
    if (loss.size || !loss.old_pages.empty()) undo(*file, loss);
  }
  for (Journal& journal : journals_) journal.crash();
}

void DiskFiles::undo(DiskFile& file, const Loss& loss) {
  const auto found = look_up(file.path);
  const Fd writable =
      found && InodeKey::of(found->status) == file.key ? reopen(found->fd.get(), O_WRONLY) : Fd();
  if (!writable) return;
  const std::uint64_t size = std::min<std::uint64_t>(found->status.st_size, loss.size.value_or(UINT64_MAX));
  checked(ftruncate(writable.get(), static_cast<off_t>(size)), "undo a write");
  if (loss.size) shorten(file, size);
  for (const auto& [page, stored] : loss.old_pages) store_.put_back(stored, writable, page, size);
}

}  // namespace vgrid
