#include "interpose/fs/mapped_files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "interpose/task/thread.h"
#include "interpose/trace/mappings.h"

namespace vgrid {
namespace {

using PageContent = std::array<char, Pages::kSize>;

/// Zero for a page of zeros.
std::uint64_t hash_of(const PageContent& bytes) {
  return bytes == PageContent{} ? 0 : stable_hash({bytes.data(), bytes.size()}) | 1;
}

/// A mapping of a file on a disk.
struct MappedPart {
  std::uint64_t address_of(std::uint64_t page) const {
    return mapping.start + (page - pages.first) * Pages::kSize;
  }

  Mapping mapping;
  DiskFile* file;
  Pages pages;
};

/// Also forgets the files that the process no longer has mapped.
std::vector<MappedPart> mapped_parts(Thread& thread, DiskFiles& files) {
  std::vector<MappedPart> parts;
  const auto known = std::exchange(thread.process->mapped_files, {});
  const Mappings mappings(thread.tracee.tid());
  for (const Mapping& mapping : mappings.all()) {
    const auto found = known.find({mapping.device, mapping.inode});
    DiskFile* file = found == known.end() ? nullptr : files.find(found->second);
    if (!file) continue;
    thread.process->mapped_files.insert(*found);
    parts.push_back({mapping, file, Pages::of(mapping.offset, mapping.end - mapping.start)});
  }
  return parts;
}

/// Calls `action` with each of the pages that is in the thread's page tables.
void for_each_present(const Thread& thread, const MappedPart& part, Pages pages,
                      const std::function<void(std::uint64_t)>& action) {
  constexpr std::uint64_t kPresent = 1ULL << 63;
  const Fd table(open(fmt::format("/proc/{}/pagemap", thread.tracee.tid()).c_str(), O_RDONLY | O_CLOEXEC));
  std::array<std::uint64_t, 4096> entries;
  for (std::uint64_t first = pages.first; first < pages.end; first += entries.size()) {
    const ssize_t size = pread(table.get(), entries.data(),
                               std::min<std::uint64_t>(entries.size(), pages.end - first) * sizeof entries[0],
                               static_cast<off_t>(part.address_of(first) / Pages::kSize * sizeof entries[0]));
    for (ssize_t i = 0; i < size / static_cast<ssize_t>(sizeof entries[0]); ++i) {
      if (entries.at(i) & kPresent) action(first + i);
    }
  }
}

}  // namespace

void note_mapping(Thread& thread, DiskFile& file, const GuestFile& open, std::uint64_t address, Pages pages) {
  const Mappings mappings(thread.tracee.tid());
  const Mapping* mapping = mappings.find(address);
  if (!mapping) return;
  thread.process->mapped_files[{mapping->device, mapping->inode}] = file.key;
  thread.process->faulted_pages[file.number].remove(pages);
  if (!mapping->is_shared || (open.flags() & O_ACCMODE) != O_RDWR) return;
  const Fd readable = reopen(open.fd(), O_RDONLY);
  for (const Pages& run : file.data.within(pages)) {
    for (std::uint64_t page = run.first; page < run.end; ++page) {
      if (PageContent bytes{};
          !file.hashes.contains(page) &&
          pread(readable.get(), bytes.data(), bytes.size(), static_cast<off_t>(page * Pages::kSize)) > 0)
        file.hashes[page] = hash_of(bytes);
    }
  }
}

void note_page_faults(Thread& thread, DiskFiles& files, bool must_repeat) {
  // Linux reads 128 KiB around a fault. It may also map any pages of the same page table that the machine
  // happens to have, so only whole tables are the same in every run.
  const std::uint64_t block = must_repeat ? 512 : 32;
  const auto has_pages_to_read = [&](const auto& entry) {
    const DiskFile* file = files.find(entry.second);
    return file && file->cached.count() < file->data.count();
  };
  thread.process->has_unread_mappings = std::ranges::any_of(thread.process->mapped_files, has_pages_to_read);
  if (!thread.process->has_unread_mappings) return;
  for (const MappedPart& part : mapped_parts(thread, files)) {
    PageSet touched;
    const auto block_of = [&](std::uint64_t page) {
      const std::uint64_t before = part.address_of(page) / Pages::kSize % block;
      return Pages{page - std::min(before, page - part.pages.first),
                   std::min(page + block - before, part.pages.end)};
    };
    std::uint64_t seen = 0;
    for (const Pages& gap : part.file->cached.missing(part.pages)) {
      const Pages blocks{std::max(block_of(gap.first).first, seen), block_of(gap.end - 1).end};
      seen = blocks.end;
      for_each_present(thread, part, blocks, [&](std::uint64_t page) { touched.add(block_of(page)); });
    }
    // Pages stay in the tables after the model has dropped them, so each is charged for once.
    PageSet& charged = thread.process->faulted_pages[part.file->number];
    for (const Pages& run : touched.within(part.pages)) {
      for (const Pages& fresh : charged.missing(run)) thread.page_faults.emplace_back(part.file->key, fresh);
      charged.add(run);
    }
  }
}

bool awaits_page_faults(Thread& thread, HostContext& host, DiskFiles& files) {
  if (thread.page_faults.empty() && !thread.fault_wait) return false;
  const auto go_on = [&] {
    if (thread.state == Thread::State::computing) host.scheduler().start(thread, host.now());
  };
  if (!thread.fault_wait) thread.fault_wait = std::make_shared<IoWait>(IoWait{go_on});
  for (; thread.fault_wait->pending == 0 && !thread.page_faults.empty(); thread.page_faults.pop_front()) {
    const auto [key, pages] = thread.page_faults.front();
    DiskFile* file = files.find(key);
    if (file)
      files.cache().fetch(
          *file, pages, thread.fault_wait,
          std::exchange(file->end_of_last_read, pages.end) != pages.first || pages.first == 0);
  }
  if (thread.fault_wait->pending == 0) thread.fault_wait.reset();
  return thread.fault_wait != nullptr;
}

std::vector<DiskFile*> find_mapped_writes(Thread& thread, DiskFiles& files, std::uint64_t start,
                                          std::uint64_t end) {
  std::vector<DiskFile*> found;
  if (thread.process->mapped_files.empty()) return found;
  for (const MappedPart& part : mapped_parts(thread, files)) {
    const auto [from, to] = std::pair(std::max(start, part.mapping.start), std::min(end, part.mapping.end));
    if (from >= to || !part.mapping.is_shared || !part.mapping.is_writable) continue;
    if (std::ranges::count(found, part.file) == 0) found.push_back(part.file);
    PageSet changed;
    for_each_present(thread, part, Pages::of(part.mapping.offset + from - part.mapping.start, to - from),
                     [&](std::uint64_t page) {
                       PageContent bytes{};
                       thread.tracee.memory().read_some({part.address_of(page)}, bytes);
                       if (const std::uint64_t hash = hash_of(bytes);
                           std::exchange(part.file->hashes[page], hash) != hash)
                         changed.add({page, page + 1});
                     });
    for (const Pages& run : changed.within(part.pages)) files.note_changed(*part.file, run);
  }
  return found;
}

}  // namespace vgrid
