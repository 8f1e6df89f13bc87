#include "interpose/nfs/file_reader.h"

#include <fcntl.h>

#include <bit>

#include "interpose/nfs/file_bytes.h"

namespace vgrid::nfs {
namespace {

/// Linux reads 128 KiB ahead, or as much as the program asks for at once, up to a block.
constexpr std::uint64_t kUsualWindow = 32;
constexpr std::uint64_t kLargestWindow = kBlockSize / Pages::kSize;

std::uint64_t first_window(std::uint64_t asked, std::uint64_t largest) {
  const std::uint64_t size = std::bit_ceil(asked);
  return size <= largest / 32 ? 4 * size : size <= largest / 4 ? 2 * size : largest;
}

std::uint64_t next_window(std::uint64_t size, std::uint64_t largest) {
  return std::min((size < largest / 16 ? 4 : 2) * size, largest);
}

}  // namespace

FileReader::FileReader(HostContext& host, Servers& servers, const CacheFolder& folder)
    : servers_(servers),
      folder_(folder),
      cache_(host.worker.events, host.facts().owner, *this, host.facts().cache_size()) {}

std::uint64_t FileReader::read(Node& node, Pages pages, const Wait& wait) {
  const std::uint64_t end = std::min(pages.end, Pages::of(0, node.attributes.size).end);
  for (std::uint64_t page = pages.first; page < end;) {
    const std::uint64_t largest = std::clamp(pages.end - page, kUsualWindow, kLargestWindow);
    if (!node.cached.has({page, page + 1})) begin_reading(node, {page, pages.end}, largest);
    if (const auto mark = node.marks.extract(page)) {
      const Pages last = mark.mapped();
      read_ahead(node, {last.end, last.end + next_window(last.count(), largest)}, last.end);
    }
    const auto next_mark = node.marks.upper_bound(page);
    Pages part{page, std::min(end, next_mark == node.marks.end() ? end : next_mark->first)};
    if (const auto gaps = node.cached.missing(part); !gaps.empty())
      part.end = std::max(gaps[0].first, page + 1);
    fetch(node, part, wait);
    if (wait->pending > 0) return part.end;
    page = part.end;
  }
  return pages.end;
}

void FileReader::begin_reading(Node& node, Pages wanted, std::uint64_t largest) {
  const std::uint64_t first = wanted.first;
  const bool goes_on = first == 0 || wanted.count() > largest || node.cached.has({first - 1, first});
  if (!goes_on || !node.reads_ahead)
    return fetch(node, {first, first + std::min(wanted.count(), kLargestWindow)}, nullptr);
  const std::uint64_t size = first_window(wanted.count(), largest);
  read_ahead(node, {first, first + size}, first + (size > wanted.count() ? wanted.count() : size / 2));
}

void FileReader::read_ahead(Node& node, Pages window, std::uint64_t mark) {
  if (!node.cached.has({mark, mark + 1})) node.marks[mark] = window;
  fetch(node, window, nullptr);
}

void FileReader::fetch(Node& node, Pages pages, const Wait& wait) {
  node.data = {};
  node.data.add(Pages::of(0, node.attributes.size));
  cache_.fetch(node, pages, wait);
}

std::unique_ptr<Disks::Access> FileReader::access(std::size_t, const DiskRequest& request,
                                                  std::function<void(bool)> done) {
  struct Progress {
    std::function<void(bool)> done;
    int left = 0;
    bool has_failed = false;
  };
  struct Reading : Access {
    std::shared_ptr<Progress> progress = std::make_shared<Progress>();
  };
  auto reading = std::make_unique<Reading>();
  reading->progress->done = std::move(done);
  Node& node = static_cast<Node&>(*request.file);
  const std::uint64_t end = std::min(request.offset + request.size.count, node.attributes.size);
  for (std::uint64_t offset = request.offset, size = 0; offset < end; offset += size) {
    size = std::min(end - offset, servers_.count() > 1 ? kBlockSize - offset % kBlockSize : kBlockSize);
    ++reading->progress->left;
    servers_.send(server_of(node.id(), offset, servers_.count()),
                  {.operation = Operation::read, .file = node.id(), .offset = offset, .size = size},
                  [this, &node, offset, weak = std::weak_ptr(reading->progress)](const Reply& reply) {
                    const auto progress = weak.lock();
                    if (!progress) return;
                    if (reply.error == ESTALE) node.expires = {};
                    progress->has_failed = progress->has_failed || reply.error != 0;
                    fill(node, offset, reply.data);
                    if (--progress->left == 0) progress->done(progress->has_failed);
                  });
  }
  return reading;
}

// What guests have written here is newer than what the server has.
void FileReader::fill(Node& node, std::uint64_t offset, const ByteRope& data) {
  const std::uint64_t end = std::min(offset + data.size(), node.size());
  const Fd file = offset < end ? folder_.open(node, O_WRONLY) : Fd();
  if (!file) return;
  on_filling(node, Pages::of(offset, end - offset), false);
  for (const Pages& sent : node.unsent.missing({offset, end})) {
    for (const Pages& run : node.unanswered.missing(sent))
      write_bytes(file, run.first, data.part(run.first - offset, run.count()));
  }
  on_filling(node, Pages::of(offset, end - offset), true);
}

// A page is whole if the write covers all that the server has of it.
void FileReader::note_written(Node& node, std::uint64_t offset, std::uint64_t size) {
  const Pages touched = Pages::of(offset, size);
  const std::uint64_t stored = node.attributes.size;
  const std::uint64_t first =
      touched.first * Pages::kSize >= stored ? touched.first : Pages::from(offset).first;
  const std::uint64_t end = offset + size >= stored ? touched.end : (offset + size) / Pages::kSize;
  if (first < end) cache_.insert(node, {first, end});
}

void FileReader::invalidate(Node& node) {
  node.marks.clear();
  cache_.forget(node);
}

}  // namespace vgrid::nfs
