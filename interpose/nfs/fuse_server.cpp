#include "interpose/nfs/fuse_server.h"

#include <fcntl.h>

#include "core/bytes.h"

namespace vgrid::nfs {
namespace {

Duration fuse_time(std::uint64_t seconds, std::uint32_t nanoseconds) {
  constexpr std::uint64_t kMostSeconds = 9'000'000'000;
  return std::chrono::seconds(std::min(seconds, kMostSeconds)) + Duration(nanoseconds);
}

/// A message's body: a struct, and then names that each end with a NUL.
template <class... Names>
std::string body_of(std::string_view start, const Names&... names) {
  return (std::string(start) + ... + (names + '\0'));
}

bool can_be_used(int access, int wanted) { return access == O_RDWR || access == wanted; }

}  // namespace

FuseServer::FuseServer(HostContext& host, Fd socket) : host_(host), device_(host, std::move(socket)) {
  files_[kRootId].attributes = {.id = kRootId, .mode = S_IFDIR | 0755};
}

void FuseServer::ask(const JobPtr& job, fuse_opcode opcode, FileId file, std::string_view body,
                     const Then& then) {
  device_.send(opcode, files_.at(file).node, job->request.caller, body,
               [this, job, then](int error, std::string_view reply) {
                 error != 0 ? finish(job, error) : then(reply);
               });
}

void FuseServer::finish(const JobPtr& job, int error) {
  job->reply.error = error;
  if (job->request.changes() && job->request.operation < Operation::list) {
    // The folder may have changed, so its attributes must be asked for again.
    job->reply.folders.emplace_back(files_.at(job->request.file).attributes).lifetime = 0s;
  }
  if (job->answer) std::exchange(job->answer, nullptr)(job->reply);
}

void FuseServer::finish_with(const JobPtr& job, const File& file) {
  job->reply.file = file.attributes;
  finish(job);
}

void FuseServer::note(File& file, const fuse_attr& found, Duration lifetime, bool is_own_doing) {
  Attributes& known = file.attributes;
  const Duration modified = fuse_time(found.mtime, found.mtimensec);
  if (!is_own_doing && (known.size != found.size || known.modified != modified))
    known.version_before = known.version + 1;
  known = {known.id,
           found.mode,
           found.uid,
           found.gid,
           found.nlink,
           found.size,
           fuse_time(found.atime, found.atimensec),
           modified,
           fuse_time(found.ctime, found.ctimensec),
           known.target,
           known.version + 1,
           known.version_before,
           host_.facts().id,
           lifetime};
  if (known.id == kRootId) known.mode = S_IFDIR | (known.mode & ALLPERMS);
}

void FuseServer::take_entry(const JobPtr& job, std::string_view body, const WithFile& then) {
  const auto entry = padded_header<fuse_entry_out>(body);
  if (entry.nodeid == 0) return finish(job, ENOENT);
  const auto take = [this, entry, then](std::string_view target) {
    FileId& id = ids_[entry.nodeid];
    // A daemon may keep its number for a name that has become something else.
    if (id == 0 || (files_[id].attributes.mode ^ entry.attr.mode) & S_IFMT ||
        files_[id].attributes.target != target) {
      id = files_.size() + 1;
      files_[id] = {entry.nodeid, {.id = id, .target = std::string(target)}};
    }
    note(files_[id], entry.attr,
         std::min(fuse_time(entry.entry_valid, entry.entry_valid_nsec),
                  fuse_time(entry.attr_valid, entry.attr_valid_nsec)),
         false);
    then(files_[id]);
  };
  if (!S_ISLNK(entry.attr.mode)) return take("");
  device_.send(FUSE_READLINK, entry.nodeid, job->request.caller, "",
               [this, job, take](int error, std::string_view target) {
                 error != 0 || target.empty() ? finish(job, error != 0 ? error : EIO) : take(target);
               });
}

void FuseServer::look_up(const JobPtr& job, FileId folder, const std::string& name, const WithFile& then) {
  ask(job, FUSE_LOOKUP, folder, body_of("", name),
      [=, this](std::string_view body) { take_entry(job, body, then); });
}

void FuseServer::send(std::size_t, Request request, Answer answer) {
  const auto job = std::make_shared<Job>();
  job->request = std::move(request);
  job->answer = std::move(answer);
  const Request& asked = job->request;
  const WithFile done = [this, job](File& file) { finish_with(job, file); };
  switch (asked.operation) {
    case Operation::look_up:
      return look_up(job, asked.file, asked.name, done);
    case Operation::open:
      return open(job);
    case Operation::make:
      return make(job, done);
    case Operation::link:
      return ask(job, FUSE_LINK, asked.file,
                 body_of(bytes_of(fuse_link_in{files_.at(asked.other).node}), asked.name),
                 [=, this](std::string_view body) { take_entry(job, body, done); });
    case Operation::remove:
      return remove(job);
    case Operation::rename:
      return rename(job);
    case Operation::list:
      return ask(job, FUSE_OPENDIR, asked.file, bytes_of(fuse_open_in{}),
                 [this, job](std::string_view body) { list(job, padded_header<fuse_open_out>(body).fh, 0); });
    case Operation::set_attributes:
      return set_attributes(job, asked.file, asked.settings);
    case Operation::read:
      return with_handle(job, O_RDONLY, [this, job](std::uint64_t handle) { read(job, handle); });
    case Operation::write:
      return with_handle(job, O_WRONLY, [this, job](std::uint64_t handle) { write(job, handle, 0); });
    case Operation::commit:
      return with_handle(job, O_WRONLY, [this, job](std::uint64_t handle) { commit(job, handle); });
    case Operation::close:
      return close(job);
    case Operation::measure_space:
      return ask(job, FUSE_STATFS, kRootId, "", [this, job](std::string_view body) {
        const fuse_kstatfs space = padded_header<fuse_statfs_out>(body).st;
        job->reply.capacity = {space.blocks * space.frsize};
        job->reply.used = {(space.blocks - space.bavail) * space.frsize};
        finish(job);
      });
    default:
      return ask(job, FUSE_GETATTR, asked.file, bytes_of(fuse_getattr_in{}),
                 [this, job](std::string_view body) {
                   const auto found = padded_header<fuse_attr_out>(body);
                   note(files_.at(job->request.file), found.attr,
                        fuse_time(found.attr_valid, found.attr_valid_nsec), false);
                   finish_with(job, files_.at(job->request.file));
                 });
  }
}

void FuseServer::open(const JobPtr& job) {
  const Request& asked = job->request;
  device_.send(FUSE_LOOKUP, files_.at(asked.file).node, asked.caller, body_of("", asked.name),
               [this, job](int error, std::string_view body) {
                 const bool is_missing =
                     error == ENOENT || (error == 0 && padded_header<fuse_entry_out>(body).nodeid == 0);
                 if (is_missing && (job->request.flags & O_CREAT)) return create(job);
                 if (error != 0) return finish(job, error);
                 take_entry(job, body, [this, job](File& file) {
                   if ((job->request.flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL))
                     return finish(job, EEXIST);
                   S_ISREG(file.attributes.mode) ? open_existing(job, file) : finish_with(job, file);
                 });
               });
}

// The client works out where an append goes.
void FuseServer::open_existing(const JobPtr& job, File& file) {
  const int flags = job->request.flags & ~(O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_CLOEXEC | O_NOCTTY);
  ask(job, FUSE_OPEN, file.attributes.id, bytes_of(fuse_open_in{static_cast<std::uint32_t>(flags)}),
      [this, job, &file, flags](std::string_view body) {
        const auto opened = padded_header<fuse_open_out>(body);
        keep_handle(file, flags, opened.fh);
        if ((opened.open_flags & FOPEN_KEEP_CACHE) == 0)
          file.attributes.version_before = ++file.attributes.version;
        job->request.flags& O_TRUNC ? set_attributes(job, file.attributes.id, {.size = 0})
                                    : finish_with(job, file);
      });
}

void FuseServer::create(const JobPtr& job) {
  const Request& asked = job->request;
  job->reply.is_new = true;
  const fuse_create_in how{static_cast<std::uint32_t>(asked.flags & ~(O_APPEND | O_CLOEXEC)),
                           asked.settings.mode.value()};
  device_.send(
      FUSE_CREATE, files_.at(asked.file).node, asked.caller, body_of(bytes_of(how), asked.name),
      [this, job](int error, std::string_view body) {
        if (error == ENOSYS) return make(job, [this, job](File& file) { open_existing(job, file); });
        if (error != 0 || body.size() < sizeof(fuse_entry_out)) return finish(job, error != 0 ? error : EIO);
        take_entry(job, body,
                   [this, job, handle = padded_header<fuse_open_out>(body.substr(sizeof(fuse_entry_out))).fh](
                       File& file) {
                     keep_handle(file, job->request.flags, handle);
                     finish_with(job, file);
                   });
      });
}

void FuseServer::make(const JobPtr& job, const WithFile& then) {
  const Request& asked = job->request;
  const mode_t mode = asked.settings.mode.value();
  const Then take = [=, this](std::string_view body) { take_entry(job, body, then); };
  if (S_ISLNK(mode))
    return ask(job, FUSE_SYMLINK, asked.file, body_of("", asked.name, asked.other_name), take);
  if (S_ISDIR(mode))
    return ask(job, FUSE_MKDIR, asked.file, body_of(bytes_of(fuse_mkdir_in{mode & ALLPERMS}), asked.name),
               take);
  ask(job, FUSE_MKNOD, asked.file, body_of(bytes_of(fuse_mknod_in{mode}), asked.name), take);
}

void FuseServer::remove(const JobPtr& job) {
  look_up(job, job->request.file, job->request.name, [this, job](File& file) {
    const Request& asked = job->request;
    ask(job, asked.flags & O_DIRECTORY ? FUSE_RMDIR : FUSE_UNLINK, asked.file, body_of("", asked.name),
        [this, job, &file](std::string_view) {
          Attributes& attributes = file.attributes;
          attributes.links = S_ISDIR(attributes.mode) || attributes.links == 0 ? 0 : attributes.links - 1;
          ++attributes.version;
          if (attributes.links == 0) ids_.erase(file.node);
          job->reply.unlinked = attributes;
          finish(job);
        });
  });
}

void FuseServer::rename(const JobPtr& job) {
  const Request& asked = job->request;
  ask(job, FUSE_RENAME, asked.file,
      body_of(bytes_of(fuse_rename_in{files_.at(asked.other).node}), asked.name, asked.other_name),
      [this, job](std::string_view) {
        look_up(job, job->request.other, job->request.other_name,
                [this, job](File& file) { finish_with(job, file); });
      });
}

void FuseServer::list(const JobPtr& job, std::uint64_t handle, std::uint64_t offset) {
  const fuse_read_in part{handle, offset, FuseDevice::kLargestTransfer};
  ask(job, FUSE_READDIR, job->request.file, bytes_of(part), [this, job, handle](std::string_view body) {
    std::optional<std::uint64_t> next;
    while (body.size() >= FUSE_NAME_OFFSET) {
      const auto length = header_at<std::uint32_t>(body, offsetof(fuse_dirent, namelen));
      const std::string name(body.substr(FUSE_NAME_OFFSET, length));
      const bool is_valid = !name.empty() && name.find_first_of(std::string("/\0", 2)) == std::string::npos;
      if (is_valid && name != "." && name != "..") job->reply.entries.emplace_back(name, Attributes());
      next = header_at<std::uint64_t>(body, offsetof(fuse_dirent, off));
      body.remove_prefix(std::min(body.size(), FUSE_DIRENT_ALIGN(FUSE_NAME_OFFSET + length)));
    }
    if (next) return list(job, handle, *next);
    device_.send(FUSE_RELEASEDIR, files_.at(job->request.file).node, {}, bytes_of(fuse_release_in{handle}),
                 [](int, std::string_view) {});
    describe_entries(job);
  });
}

// The client's copy of a folder needs the attributes of each entry.
void FuseServer::describe_entries(const JobPtr& job) {
  auto names = std::exchange(job->reply.entries, {});
  if (names.empty()) return finish(job);
  const auto left = std::make_shared<std::size_t>(names.size());
  for (const auto& entry : names) {
    const auto part = std::make_shared<Job>();
    part->answer = [this, job, left, name = entry.first](const Reply& found) {
      if (found.file) job->reply.entries.emplace_back(name, *found.file);
      if (--*left == 0) finish(job);
    };
    look_up(part, job->request.file, entry.first, [this, part](File& file) { finish_with(part, file); });
  }
}

void FuseServer::set_attributes(const JobPtr& job, FileId id, const Settings& settings) {
  fuse_setattr_in change{.size = settings.size.value_or(0)};
  change.mode = (files_.at(id).attributes.mode & S_IFMT) | (settings.mode.value_or(0) & ALLPERMS);
  change.uid = settings.user.value_or(0);
  change.gid = settings.group.value_or(0);
  change.valid = (settings.size ? FATTR_SIZE : 0) | (settings.mode ? FATTR_MODE : 0) |
                 (settings.user ? FATTR_UID : 0) | (settings.group ? FATTR_GID : 0);
  const auto set_time = [&](std::optional<Duration> time, unsigned flag, std::uint64_t& seconds,
                            std::uint32_t& nanoseconds) {
    if (!time) return;
    const Duration date = time == Settings::kNow ? host_.date() : *time;
    change.valid |= flag;
    seconds = date / 1s;
    nanoseconds = (date % 1s).count();
  };
  set_time(settings.accessed, FATTR_ATIME, change.atime, change.atimensec);
  set_time(settings.modified, FATTR_MTIME, change.mtime, change.mtimensec);
  ask(job, FUSE_SETATTR, id, bytes_of(change), [this, job, id, size = settings.size](std::string_view body) {
    const auto found = padded_header<fuse_attr_out>(body);
    note(files_.at(id), found.attr, fuse_time(found.attr_valid, found.attr_valid_nsec), true);
    if (size) job->reply.shortened = {id, *size};
    finish_with(job, files_.at(id));
  });
}

void FuseServer::keep_handle(File& file, int flags, std::uint64_t handle) {
  if (!file.handles.emplace(flags & O_ACCMODE, handle).second) release(file, flags & O_ACCMODE, handle);
}

void FuseServer::release(const File& file, int flags, std::uint64_t handle) {
  device_.send(FUSE_RELEASE, file.node, {},
               bytes_of(fuse_release_in{handle, static_cast<std::uint32_t>(flags)}),
               [](int, std::string_view) {});
}

void FuseServer::with_handle(const JobPtr& job, int access, const std::function<void(std::uint64_t)>& then) {
  File& file = files_.at(job->request.file);
  for (const auto& [mode, handle] : file.handles) {
    if (can_be_used(mode, access)) return then(handle);
  }
  ask(job, FUSE_OPEN, job->request.file, bytes_of(fuse_open_in{static_cast<std::uint32_t>(access)}),
      [=, this, &file](std::string_view body) {
        keep_handle(file, access, padded_header<fuse_open_out>(body).fh);
        then(file.handles.at(access));
      });
}

void FuseServer::read(const JobPtr& job, std::uint64_t handle) {
  const Request& asked = job->request;
  const std::span<char> space = job->reply.data.extend(asked.size);
  std::ranges::fill(space, 0);
  const auto left = std::make_shared<std::uint64_t>(asked.size);
  for (std::uint64_t start = 0; start < asked.size; start += FuseDevice::kLargestTransfer) {
    const auto size =
        static_cast<std::uint32_t>(std::min<std::uint64_t>(asked.size - start, FuseDevice::kLargestTransfer));
    ask(job, FUSE_READ, asked.file, bytes_of(fuse_read_in{handle, asked.offset + start, size}),
        [=, this](std::string_view body) {
          body.copy(&space[start], size);
          if ((*left -= size) == 0) finish(job);
        });
  }
}

void FuseServer::write(const JobPtr& job, std::uint64_t handle, std::uint64_t done) {
  const Request& asked = job->request;
  Attributes& attributes = files_.at(asked.file).attributes;
  if (done >= asked.data.size()) {
    attributes.size = std::max(attributes.size, asked.offset + done);
    attributes.lifetime = 0s;
    ++attributes.version;
    job->reply.file = attributes;
    return asked.flags & O_SYNC ? commit(job, handle) : finish(job);
  }
  const std::string part = asked.data.part(done, FuseDevice::kLargestTransfer).text();
  const fuse_write_in where{handle, asked.offset + done, static_cast<std::uint32_t>(part.size())};
  ask(job, FUSE_WRITE, asked.file, std::string(bytes_of(where)) + part, [=, this](std::string_view body) {
    const std::uint32_t written = padded_header<fuse_write_out>(body).size;
    written == 0 ? finish(job, EIO) : write(job, handle, done + written);
  });
}

void FuseServer::commit(const JobPtr& job, std::uint64_t handle) {
  device_.send(FUSE_FSYNC, files_.at(job->request.file).node, {}, bytes_of(fuse_fsync_in{handle}),
               [this, job](int error, std::string_view) { finish(job, error == ENOSYS ? 0 : error); });
}

void FuseServer::close(const JobPtr& job) {
  File& file = files_.at(job->request.file);
  const auto handles = std::exchange(file.handles, {});
  if (handles.empty())
    return ask(job, FUSE_GETATTR, kRootId, bytes_of(fuse_getattr_in{}),
               [this, job](std::string_view) { finish(job); });
  const auto left = std::make_shared<std::size_t>(handles.size());
  for (const auto& entry : handles) {
    device_.send(FUSE_FLUSH, file.node, {}, bytes_of(fuse_flush_in{entry.second}),
                 [=, this, &file](int error, std::string_view) {
                   release(file, entry.first, entry.second);
                   if (error != 0 && error != ENOSYS) finish(job, error);
                   if (--*left == 0) finish(job);
                 });
  }
}

}  // namespace vgrid::nfs
