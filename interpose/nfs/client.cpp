#include "interpose/nfs/client.h"

#include "interpose/nfs/lock_table.h"

namespace vgrid::nfs {
namespace {

/// Whether `now` has all of `before`, and as strongly.
bool covers(const std::vector<Lock>& now, const std::vector<Lock>& before) {
  LockedBytes held;
  for (const Lock& lock : now) held.add(lock);
  return std::ranges::all_of(before, [&](const Lock& lock) {
    return (lock.is_exclusive ? held.exclusive : held.all).has({lock.first, lock.end});
  });
}

}  // namespace

Client::Client(HostContext& host, HostFiles& files, const std::filesystem::path& cache_folder,
               std::unique_ptr<Servers> servers, Kind kind)
    : servers_(std::move(servers)),
      kind_(kind),
      folder(cache_folder, files, host.worker.settings.keeps_ids),
      nodes(host, folder, *this, kind == Kind::remote),
      reader(host, *servers_, folder),
      writer(
          host, servers_->count(),
          [this](std::size_t server, Request request, Servers::Answer answer) {
            send(server, std::move(request), std::move(answer));
          },
          folder) {
  reader.on_filling = [this](Node& node, Pages pages, bool are_filled) {
    writer.compare_mapped(node, pages, are_filled);
  };
}

void Client::send(std::size_t server, Request request, Servers::Answer answer) {
  Request asked = request;
  asked.data = {};
  servers_->send(server, std::move(request), [this, asked, answer = std::move(answer)](const Reply& reply) {
    nodes.absorb(asked, reply);
    for (std::size_t other = 1; reply.shortened && other < server_count(); ++other) {
      servers_->send(
          other,
          {.operation = Operation::discard, .file = reply.shortened->first, .size = reply.shortened->second},
          [](const Reply&) {});
    }
    answer(reply);
  });
}

void Client::shorten(Node& node, std::uint64_t size) {
  writer.shorten(node, size);
  if (size < node.attributes.size) reader.invalidate(node);
}

void Client::note_opened(Node& node) {
  node.is_open = true;
  open_.insert(node.id());
}

void Client::note_written(Node& node, std::uint64_t offset, std::uint64_t size) {
  note_opened(node);
  reader.note_written(node, offset, size);
  writer.note_written(node, offset, size);
}

void Client::let_go(Node& node, bool may_close, std::function<void(int)> done) {
  writer.flush(node, kind_ == Kind::remote, [this, id = node.id(), may_close, done = std::move(done)] {
    Node* flushed = nodes.find(id);
    if (!flushed) return done(0);
    const int error = may_close ? std::exchange(flushed->error, 0) : 0;
    if (error != 0) reader.invalidate(*flushed);
    report_locks(*flushed, [=, this] {
      if (!may_close) return done(0);
      close_if_unused(id, [done, error](int later_error) { done(error != 0 ? error : later_error); });
    });
  });
}

std::vector<Lock> Client::locks_in_use(Node& node) const {
  std::vector<Lock> locks = folder.locks_on(node);
  std::erase_if(node.claims, [](const auto& claim) { return claim.expired(); });
  for (const auto& claim : node.claims) locks.push_back(*claim.lock());
  return locks;
}

void Client::report_locks(Node& node, const Done& done) {
  if (node.locks.empty()) return done();
  const std::vector<Lock> locks = locks_in_use(node);
  if (covers(locks, std::exchange(node.locks, locks))) return done();
  send(0, {.operation = Operation::keep_locks, .file = node.id(), .locks = locks},
       [done](const Reply&) { done(); });
}

void Client::close_if_unused(FileId id, const std::function<void(int)>& done) {
  Node* node = nodes.find(id);
  if (!node || !node->is_open || folder.is_in_use(*node)) return done(0);
  // A guest may have written to it, and ended, while its locks were being given up.
  if (node->written_end > 0) return let_go(*node, true, done);
  node->is_open = false;
  node->mapped = node->mapped_for_writing = {};
  node->hashes.clear();
  node->writers.clear();
  open_.erase(id);
  send(0, {Operation::close, id}, [this, id, done](const Reply& reply) {
    if (Node* closed = nodes.find(id)) nodes.forget_if_unused(*closed);
    done(kind_ == Kind::fuse ? reply.error : 0);
  });
}

void Client::let_go_of_closed() {
  for (const FileId id : std::set(open_)) {
    Node* node = nodes.find(id);
    if (!node) continue;
    const bool is_closed = !folder.is_in_use(*node);
    if (is_closed || (!node->locks.empty() && !covers(locks_in_use(*node), node->locks)))
      let_go(*node, is_closed, [](int) {});
  }
}

std::vector<FileId> Client::written_by(std::optional<pid_t> process) {
  std::vector<FileId> files;
  for (const FileId id : open_) {
    const std::set<pid_t>& writers = nodes.find(id)->writers;
    if (process ? writers.contains(*process) : !writers.empty()) files.push_back(id);
  }
  return files;
}

void Client::crash() {
  servers_->crash();
  writer.crash(nodes.all());
  open_.clear();
  for (auto& [id, node] : nodes.all()) {
    reader.invalidate(node);
    node.is_open = false;
    node.mapped = node.mapped_for_writing = {};
    node.hashes.clear();
    node.writers.clear();
    node.locks.clear();
  }
  nodes.distrust();
}

}  // namespace vgrid::nfs
