#include "interpose/nfs/export.h"

#include <fcntl.h>

#include "core/errors.h"
#include "core/measurements.h"

namespace vgrid::nfs {
namespace {

namespace fs = std::filesystem;

/// What a file system starts with belongs to root, and has the date of time 0.
Attributes initial_attributes(const HostContext& host, mode_t mode) {
  const Duration start = host.worker.settings.start.time_since_epoch();
  return {.mode = mode, .accessed = start, .modified = start, .changed = start};
}

bool changes_names(const Request& request, const Reply& reply) {
  return reply.error == 0 && (request.operation == Operation::open ? reply.is_new || reply.shortened
                                                                   : request.changes() || reply.shortened);
}

}  // namespace

Export::Export(HostContext& host, const FileSystemFacts& facts)
    : host_(host),
      facts_(facts),
      names_(initial_attributes(host, S_IFDIR | (facts.mount == "/home" ? 0755 : 01777))),
      objects_(host, facts),
      history_(host.now(), host.worker.settings.detail) {
  if (facts.source) take_in(*facts.source, kRootId);
  for (const auto& [name, owner] : facts.homes) {
    Attributes home = initial_attributes(host, S_IFDIR | 0755);
    std::tie(home.user, home.group) = owner;
    if (!names_.entries(kRootId).contains(name)) names_.add(kRootId, name, home);
  }
}

// In order, so that all servers give each file the same id.
void Export::take_in(const fs::path& source, FileId folder) {
  const std::set<fs::path> paths(
      fs::directory_iterator(source, fs::directory_options::skip_permission_denied), {});
  for (const fs::path& path : paths) {
    struct stat status {};
    checked(lstat(path.c_str(), &status), "look at " + path.string());
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode)) continue;
    Attributes attributes = initial_attributes(host_, status.st_mode);
    attributes.modified = std::chrono::seconds(status.st_mtime);
    attributes.size = S_ISDIR(status.st_mode) ? 0 : status.st_size;
    if (S_ISLNK(status.st_mode)) attributes.target = fs::read_symlink(path);
    const FileId file = names_.add(folder, path.filename(), attributes);
    if (S_ISREG(status.st_mode)) objects_.add(file, path, status.st_size);
    if (S_ISDIR(status.st_mode)) take_in(path, file);
  }
}

void Export::copy_to(const fs::path& target, FileId folder) const {
  fs::create_directories(target);
  for (const auto& [name, id] : names_.entries(folder)) {
    const Attributes& file = *names_.find(id);
    if (S_ISDIR(file.mode)) copy_to(target / name, id);
    if (S_ISLNK(file.mode)) fs::create_symlink(file.target, target / name);
    if (S_ISREG(file.mode)) objects_.copy(id, file.size, target / name);
  }
}

Export::Session& Export::session_of(const Envelope& envelope) {
  Session& session = sessions_[envelope.client];
  if (session.boot != envelope.boot) {
    expire(envelope.client);
    session = {envelope.boot};
  }
  session.replies.erase(session.replies.begin(), session.replies.lower_bound(envelope.first_unanswered));
  return session;
}

void Export::serve(const Envelope& envelope, const Request& request, Answer answer) {
  history_.extend(host_.now(), levels());
  const auto wait = std::make_shared<IoWait>();
  Reply reply = carry_out(envelope, request, wait);
  if (reply.conflict && request.operation == Operation::lock && (request.flags & O_NONBLOCK) == 0)
    return awaiting_unlock_[request.file].push_back(std::move(answer));
  const std::uint64_t size = request.operation == Operation::read ? request.size : 0;
  const auto finish = [=, this, file = request.file, offset = request.offset](bool has_failed) {
    answer([=, this] {
      Reply whole = reply;
      if (has_failed) whole.error = EIO;
      if (whole.error == 0) whole.data = objects_.read(file, offset, size);
      history_.extend(host_.now(), levels());
      history_.count(quantity::bytes_read, static_cast<double>(whole.data.size()));
      return whole;
    });
  };
  if (wait->pending == 0) return finish(wait->has_failed);
  wait->wake = [this, finish, place = in_progress_.insert(in_progress_.end(), wait)] {
    history_.extend(host_.now(), levels());
    const bool has_failed = (*place)->has_failed;
    in_progress_.erase(place);
    finish(has_failed);
  };
}

Reply Export::carry_out(const Envelope& envelope, const Request& request, const ObjectStore::Wait& wait) {
  Session& session = session_of(envelope);
  if (const auto given = session.replies.find(envelope.number); given != session.replies.end())
    return given->second;
  switch (request.operation) {
    case Operation::read:
    case Operation::write:
    case Operation::commit:
      return transfer(envelope.client, request, wait);
    case Operation::lock:
    case Operation::test_lock:
    case Operation::keep_locks:
      return lock(envelope.client, request);
    case Operation::discard:
      objects_.shorten(request.file, request.size);
      return {};
    case Operation::measure_space:
      return {.capacity = objects_.capacity(), .used = objects_.used()};
    default:
      Reply reply = ask_names(envelope.client, request);
      if (!changes_names(request, reply)) return reply;
      if (reply.shortened) objects_.shorten(reply.shortened->first, reply.shortened->second);
      objects_.note_change(is_local(envelope.client) ? nullptr : wait);
      return session.replies[envelope.number] = reply;
  }
}

Reply Export::transfer(HostId client, const Request& request, const ObjectStore::Wait& wait) {
  const bool has_names = facts_.place_among_servers == 0;
  if (has_names && !names_.find(request.file)) return {ESTALE};
  if (sessions_[client].lost_locks.contains(request.file)) return {EIO};
  Reply reply;
  if (request.operation == Operation::read)
    objects_.begin_read(request.file, request.offset, request.size, wait);
  if (request.operation == Operation::write) {
    if (const int error = objects_.write(request.file, request.offset, request.data, wait)) return {error};
    history_.count(quantity::bytes_written, static_cast<double>(request.data.size()));
    if (has_names)
      reply = ask_names(client, {.operation = Operation::note_written,
                                 .file = request.file,
                                 .size = request.offset + request.data.size()});
  }
  if (request.operation == Operation::commit || (request.flags & O_SYNC)) objects_.commit(request.file, wait);
  return reply;
}

Reply Export::lock(HostId client, const Request& request) {
  Reply reply = ask_names(client, {Operation::get_attributes, request.file});
  if (request.operation == Operation::keep_locks) {
    if (request.locks.empty()) sessions_[client].lost_locks.erase(request.file);
    locks_.keep(request.file, client, request.locks);
    tell_waiters(request.file);
  } else if (reply.error == 0) {
    reply.conflict = locks_.conflict(request.file, client, request.locks.at(0));
    if (!reply.conflict && request.operation == Operation::lock)
      locks_.add(request.file, client, request.locks[0]);
  }
  return reply;
}

void Export::tell_waiters(FileId file) {
  const auto waiters = awaiting_unlock_.extract(file);
  if (!waiters) return;
  for (const Answer& answer : waiters.mapped()) answer([] { return Reply{.conflict = Lock()}; });
}

void Export::expire(HostId client) {
  for (const FileId file : locks_.drop(client)) {
    sessions_[client].lost_locks.insert(file);
    tell_waiters(file);
  }
}

void Export::crash() {
  history_.extend(host_.now(), levels());
  in_progress_.clear();
  awaiting_unlock_.clear();
  objects_.crash();
}

Series::Levels Export::levels() const {
  return {in_progress_.empty() ? 0.0 : 1.0, 0, 0, static_cast<double>(in_progress_.size())};
}

Spans Export::history() const {
  Series history = history_;
  history.extend(host_.now(), levels());
  return history.spans();
}

}  // namespace vgrid::nfs
