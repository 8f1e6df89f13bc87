#include "interpose/nfs/object_store.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/errors.h"
#include "interpose/nfs/file_bytes.h"

namespace vgrid::nfs {

ObjectStore::ObjectStore(HostContext& host, const FileSystemFacts& facts)
    : folder_(facts.folder / "objects"),
      disk_(host.facts().disk_under(facts.mount)),
      size_(disk_ ? host.facts().disks[*disk_].size : std::nullopt),
      random_(host.worker.settings.seed, "file systems of " + host.facts().name),
      cache_(host.worker.events, host.facts().owner, host.model, host.facts().cache_size()),
      journal_(host.worker.events, host.facts().owner, host.model, disk_.value_or(0), random_) {
  std::filesystem::create_directories(folder_);
}

ObjectStore::Object& ObjectStore::at(FileId file) {
  Object& object = objects_[file];
  object.disk = disk_.value_or(0);
  return object;
}

void ObjectStore::add(FileId file, const std::filesystem::path& source, std::uint64_t size) {
  at(file).source = source;
  at(file).data.add(Pages::of(0, size));
}

Fd ObjectStore::open_to_read(FileId file) const {
  const auto object = objects_.find(file);
  if (object == objects_.end() || object->second.data.count() == 0) return {};
  const std::filesystem::path path = object->second.source.empty() ? path_of(file) : object->second.source;
  return Fd(checked(open(path.c_str(), O_RDONLY | O_CLOEXEC), "read " + path.string()));
}

Fd ObjectStore::open_to_write(FileId file) {
  namespace fs = std::filesystem;
  if (const fs::path source = std::exchange(at(file).source, {}); !source.empty()) {
    fs::copy_file(source, path_of(file));
    fs::permissions(path_of(file), fs::perms::owner_read | fs::perms::owner_write);
  }
  return Fd(checked(open(path_of(file).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600), "keep a shared file"));
}

void ObjectStore::begin_read(FileId file, std::uint64_t offset, std::uint64_t size, const Wait& wait) {
  if (disk_ && objects_.contains(file)) cache_.read(at(file), Pages::of(offset, size), wait);
}

ByteRope ObjectStore::read(FileId file, std::uint64_t offset, std::uint64_t size) const {
  return read_bytes(open_to_read(file), offset, size);
}

int ObjectStore::write(FileId file, std::uint64_t offset, const ByteRope& data, const Wait& wait) {
  Object& object = at(file);
  const Pages pages = Pages::of(offset, data.size());
  const std::vector<Pages> holes = object.data.missing(pages);
  std::uint64_t needed = used_;
  for (const Pages& hole : holes) needed += hole.count();
  if (size_ && needed * Pages::kSize > size_->count) return ENOSPC;
  write_bytes(open_to_write(file), offset, data);
  for (const Pages& hole : holes) used_ += object.owned.add(hole);
  object.data.add(pages);
  if (disk_) cache_.write(object, pages, wait);
  return 0;
}

void ObjectStore::commit(FileId file, const Wait& wait) {
  if (!disk_ || !objects_.contains(file)) return;
  wait->has_failed = std::exchange(at(file).has_error, false);
  cache_.write_back(at(file), Pages::from(0), wait, true);
}

void ObjectStore::shorten(FileId file, std::uint64_t size) {
  if (!objects_.contains(file)) return;
  Object& object = at(file);
  used_ -= object.owned.remove(Pages::from(size));
  cache_.discard(object, Pages::from(size));
  if (size > 0) {
    checked(ftruncate(open_to_write(file).get(), static_cast<off_t>(size)), "cut a shared file short");
    return;
  }
  cache_.forget(object);
  objects_.erase(file);
  unlink(path_of(file).c_str());
}

void ObjectStore::note_change(const Wait& wait) {
  if (!disk_) return;
  journal_.add(nullptr);
  if (wait) journal_.commit(wait);
}

void ObjectStore::crash() {
  for (auto& [file, object] : objects_) cache_.discard_dirty(object);
  for (auto& [file, object] : objects_) cache_.forget(object);
  journal_.crash();
}

void ObjectStore::copy(FileId file, std::uint64_t size, const std::filesystem::path& target) const {
  const Fd from = open_to_read(file);
  const Fd to(checked(open(target.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666),
                      "write " + target.string()));
  for (const Pages& run : from ? objects_.at(file).data.within(Pages::of(0, size)) : std::vector<Pages>()) {
    const std::uint64_t end = run.end * Pages::kSize;
    for (std::uint64_t offset = run.first * Pages::kSize; offset < end; offset += kBlockSize)
      write_bytes(to, offset, read_bytes(from, offset, std::min(kBlockSize, end - offset)));
  }
  checked(ftruncate(to.get(), static_cast<off_t>(size)), "write " + target.string());
}

Bytes ObjectStore::capacity() const { return size_.value_or(DiskFacts::kUsualSize); }

}  // namespace vgrid::nfs
