#include "interpose/fs/folder_changes.h"

#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "core/errors.h"

namespace vgrid {

std::optional<FolderChanges::Entry> FolderChanges::describe(const Found& found, bool with_content) const {
  constexpr off_t kLargestKept = 16 << 20;
  const struct stat& status = found.status;
  std::string path = path_of(found.fd.get());
  const auto disk = files_.disk_of(path);
  if (!disk) return std::nullopt;
  Entry entry{*disk, std::move(path), status, inodes_.find(InodeKey::of(status)), S_ISDIR(status.st_mode)};
  if (!with_content || status.st_nlink != 1 || status.st_size > kLargestKept) return entry;
  if (S_ISLNK(status.st_mode)) {
    entry.target.resize(status.st_size);
    entry.can_be_restored =
        readlinkat(found.fd.get(), "", entry.target.data(), entry.target.size()) == status.st_size;
  } else if (const Fd file = S_ISREG(status.st_mode) ? reopen(found.fd.get(), O_RDONLY) : Fd()) {
    for (std::uint64_t page = 0; page < Pages::of(0, status.st_size).end; ++page)
      entry.content.push_back(files_.keep_page(file, page));
    entry.can_be_restored = true;
  }
  return entry;
}

void FolderChanges::made(int fd, const struct stat& status, bool is_new_file, bool is_undoable) {
  // The file system may have given it the number of one that has gone.
  if (is_new_file) files_.forget(InodeKey::of(status));
  const std::string path = path_of(fd);
  const auto disk = files_.disk_of(path);
  if (!disk || status.st_nlink == 0 || !is_undoable) return;
  if (DiskFile* file = files_.find(fd, status, true)) {
    file->has_new_metadata = true;
    file->is_orphan = false;
  }
  files_.journal(*disk).add([this, path] { remove(path); });
}

void FolderChanges::removed(const Entry& entry, bool is_undoable) {
  if (entry.status.st_nlink == 1) files_.forget(InodeKey::of(entry.status));
  if (is_undoable)
    files_.journal(entry.disk)
        .add(entry.can_be_restored ? Journal::Undo([this, entry] { restore(entry); }) : nullptr);
}

void FolderChanges::renamed(const Entry& entry, const Found& now, const std::optional<Entry>& replaced,
                            bool is_undoable) {
  const std::string to = path_of(now.fd.get());
  if (replaced && InodeKey::of(replaced->status) == InodeKey::of(entry.status)) return;
  files_.note_renamed(now.status, entry.path, to);
  if (replaced) removed(*replaced, true);
  // ext4 writes a file that replaces another before the new name, so that a crash leaves one of the two.
  if (DiskFile* file = replaced ? files_.find(InodeKey::of(now.status)) : nullptr) {
    files_.cache().write_back(*file, Pages::from(0), nullptr);
    for (CachedFile::Request& request : file->requests) request.written.chance = 1;
  }
  const auto undo = [this, from = entry.path, to] {
    std::array<std::optional<Found>, 2> folders;
    static_cast<void>(std::rename(reach(to, folders[0]).c_str(), reach(from, folders[1]).c_str()));
  };
  files_.journal(entry.disk).add(is_undoable ? Journal::Undo(undo) : nullptr);
}

std::string FolderChanges::reach(const std::string& path, std::optional<Found>& folder) const {
  const std::filesystem::path whole(path);
  folder = files_.look_up(whole.parent_path());
  return folder ? fmt::format("/proc/self/fd/{}/{}", folder->fd.get(), whole.filename().string()) : "";
}

void FolderChanges::remove(const std::string& path) const {
  const auto found = files_.look_up(path);
  std::optional<Found> folder;
  if (found && std::remove(reach(path, folder).c_str()) == 0 && found->status.st_nlink == 1)
    files_.forget(InodeKey::of(found->status));
}

void FolderChanges::restore(const Entry& entry) const {
  std::optional<Found> folder;
  const std::string name = reach(entry.path, folder);
  const auto [mode, size] = std::pair(entry.status.st_mode, entry.status.st_size);
  const Fd file(S_ISREG(mode) ? open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1);
  if (S_ISREG(mode)
          ? !file
          : (S_ISDIR(mode) ? mkdir(name.c_str(), 0700) : symlink(entry.target.c_str(), name.c_str())) < 0)
    return;
  for (std::uint64_t page = 0; page < entry.content.size(); ++page)
    files_.store().put_back(entry.content[page], file, page, size);
  if (geteuid() == 0)
    checked(lchown(name.c_str(), entry.status.st_uid, entry.status.st_gid), "undo a removal");
  if (!S_ISLNK(mode)) chmod(name.c_str(), mode & ALLPERMS);
  if (struct stat status{}; lstat(name.c_str(), &status) == 0) {
    files_.forget(InodeKey::of(status));
    inodes_[InodeKey::of(status)] = entry.facts;
  }
}

}  // namespace vgrid
