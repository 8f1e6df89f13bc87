#include "interpose/nfs/lock_table.h"

namespace vgrid::nfs {

void LockedBytes::add(const Lock& lock) {
  all.add({lock.first, lock.end});
  if (lock.is_exclusive) exclusive.add({lock.first, lock.end});
}

std::optional<Lock> LockTable::conflict(FileId file, HostId client, const Lock& wanted) const {
  const auto found = files_.find(file);
  if (found == files_.end()) return std::nullopt;
  for (const auto& [holder, held] : found->second) {
    if (holder == client) continue;
    for (const Pages& run : (wanted.is_exclusive ? held.all : held.exclusive).within({0, INT64_MAX})) {
      if (run.overlaps({wanted.first, wanted.end})) return Lock{run.first, run.end, held.exclusive.has(run)};
    }
  }
  return std::nullopt;
}

void LockTable::add(FileId file, HostId client, const Lock& lock) { files_[file][client].add(lock); }

void LockTable::keep(FileId file, HostId client, const std::vector<Lock>& locks) {
  LockedBytes kept;
  for (const Lock& lock : locks) kept.add(lock);
  LockedBytes& held = files_[file][client];
  for (const Pages& run : kept.all.missing({0, INT64_MAX})) held.all.remove(run);
  for (const Pages& run : kept.exclusive.missing({0, INT64_MAX})) held.exclusive.remove(run);
  if (held.all.count() == 0) files_[file].erase(client);
  if (files_[file].empty()) files_.erase(file);
}

std::vector<FileId> LockTable::drop(HostId client) {
  std::vector<FileId> files;
  for (const auto& [file, holders] : files_) {
    if (holders.contains(client)) files.push_back(file);
  }
  for (const FileId file : files) keep(file, client, {});
  return files;
}

}  // namespace vgrid::nfs
