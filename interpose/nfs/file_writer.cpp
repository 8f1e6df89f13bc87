#include "interpose/nfs/file_writer.h"

#include <fcntl.h>

#include "interpose/nfs/file_bytes.h"

namespace vgrid::nfs {
namespace {

constexpr Duration kOldestDirty = 30s;
constexpr std::size_t kWritesToEachServer = 16;
constexpr Pages kAllBytes{0, INT64_MAX};

}  // namespace

FileWriter::FileWriter(HostContext& host, std::size_t servers, Send send, const CacheFolder& folder)
    : host_(host),
      servers_(servers),
      send_(std::move(send)),
      folder_(folder),
      expiry_(host.worker.events, host.facts().owner) {}

void FileWriter::note_written(Node& node, std::uint64_t offset, std::uint64_t size) {
  unwritten_ += node.unsent.add({offset, offset + size});
  node.written_end = std::max(node.written_end, offset + size);
  dirty_[node.id()] = &node;
  if (!expiry_.pending()) expiry_.set(later(host_.now(), kOldestDirty), [this] { flush_all(); });
}

void FileWriter::throttle(const Done& done) {
  throttled_.push_back(done);
  if (unwritten_ > host_.facts().cache_size().count / 10) flush_all();
  advance();
}

void FileWriter::flush_all() {
  for (const auto& [id, node] : dirty_) {
    if (flushing_.emplace(id, node).second) node->after_flush.emplace_back([] {});
  }
  advance();
}

void FileWriter::flush(Node& node, bool commits, Done done) {
  compare_mapped(node, Pages::from(0), false);
  node.must_commit = node.must_commit || commits;
  node.after_flush.push_back(std::move(done));
  flushing_[node.id()] = &node;
  advance();
}

void FileWriter::advance() {
  std::vector<FileId> sent;
  for (const auto& [id, node] : flushing_) {
    while (writes_ < kWritesToEachServer * servers_ && send_next(*node)) {
    }
    if (node->unsent.count() + node->unanswered.count() == 0 && node->awaited == 0) sent.push_back(id);
  }
  // Those who are told may flush again, or forget their file.
  for (const FileId id : sent) {
    if (const auto found = flushing_.find(id); found != flushing_.end()) end_flush(*found->second);
  }
  if (unwritten_ > host_.facts().cache_size().count * 7 / 40) return;
  for (const Done& done : std::exchange(throttled_, {})) done();
}

bool FileWriter::send_next(Node& node) {
  const std::vector<Pages> first = node.unsent.within(kAllBytes, 1);
  if (first.empty()) return false;
  const std::uint64_t offset = first[0].first;
  const Pages run = node.unsent.within({offset, offset + kBlockSize - offset % kBlockSize})[0];
  if (!node.unanswered.within(run, 1).empty()) return false;
  node.unsent.remove(run);
  // A flush of one piece needs no request to commit it.
  const bool is_stable =
      node.must_commit && node.unsent.count() + node.unanswered.count() == 0 && node.uncommitted.empty();
  node.unanswered.add(run);
  const std::size_t server = server_of(node.id(), offset, servers_);
  if (!is_stable) node.uncommitted.insert(server);
  node.must_tell_first_server = node.must_tell_first_server || server != 0;
  ++writes_;
  Request request{
      .operation = Operation::write, .file = node.id(), .flags = is_stable ? O_SYNC : 0, .offset = offset};
  request.data = read_bytes(folder_.open(node, O_RDONLY), offset, run.count());
  send_(server, std::move(request), [this, &node, run](const Reply& reply) {
    --writes_;
    unwritten_ -= node.unanswered.remove(run);
    if (reply.error != 0) node.error = reply.error;
    advance();
  });
  return true;
}

void FileWriter::await(Node& node, std::size_t server, Request request) {
  ++node.awaited;
  send_(server, std::move(request), [this, &node](const Reply& reply) {
    --node.awaited;
    if (reply.error != 0) node.error = reply.error;
    advance();
  });
}

void FileWriter::end_flush(Node& node) {
  if (node.unsent.count() + node.unanswered.count() > 0 || node.awaited > 0) return;
  if (node.must_commit) {
    for (const std::size_t server : std::exchange(node.uncommitted, {}))
      await(node, server, {Operation::commit, node.id()});
  }
  if (std::exchange(node.must_tell_first_server, false))
    await(node, 0, {.operation = Operation::note_written, .file = node.id(), .size = node.written_end});
  if (node.awaited > 0) return;
  node.must_commit = false;
  if (std::exchange(node.written_end, 0) > node.attributes.size) folder_.apply(node);
  dirty_.erase(node.id());
  flushing_.erase(node.id());
  if (dirty_.empty()) expiry_.cancel();
  for (const Done& done : std::exchange(node.after_flush, {})) done();
}

void FileWriter::shorten(Node& node, std::uint64_t size) {
  unwritten_ -= node.unsent.remove({size, kAllBytes.end});
  node.written_end = std::min(node.written_end, size);
  node.hashes.erase(node.hashes.lower_bound(Pages::from(size).first), node.hashes.end());
  if (node.written_end == 0 && !flushing_.contains(node.id())) dirty_.erase(node.id());
}

void FileWriter::compare_mapped(Node& node, Pages pages, bool are_known) {
  static const std::uint64_t of_zeros = stable_hash(std::string(Pages::kSize, '\0'));
  const std::vector<Pages> runs = node.mapped_for_writing.within(
      {pages.first, std::max(pages.first, std::min(pages.end, Pages::of(0, node.size()).end))});
  const Fd file = runs.empty() ? Fd() : folder_.open(node, O_RDONLY);
  for (const Pages& run : runs) {
    for (std::uint64_t page = run.first; page < run.end; ++page) {
      const std::uint64_t offset = page * Pages::kSize;
      const std::uint64_t hash = stable_hash(read_bytes(file, offset, Pages::kSize).text());
      if (std::exchange(node.hashes.try_emplace(page, of_zeros).first->second, hash) != hash && !are_known)
        note_written(node, offset, std::min(Pages::kSize, node.size() - offset));
    }
  }
}

void FileWriter::crash(std::map<FileId, Node>& nodes) {
  for (auto& [id, node] : nodes) {
    node.unsent = node.unanswered = {};
    node.uncommitted.clear();
    node.after_flush.clear();
    node.written_end = node.awaited = node.error = 0;
    node.must_commit = node.must_tell_first_server = false;
  }
  dirty_.clear();
  flushing_.clear();
  throttled_.clear();
  unwritten_ = writes_ = 0;
  expiry_.cancel();
}

}  // namespace vgrid::nfs
