#include "interpose/busywait/sync_points.h"

#include <algorithm>

#include "interpose/busywait/code_scan.h"
#include "interpose/busywait/decoder.h"
#include "interpose/busywait/expressions.h"
#include "interpose/trace/syscall_page.h"

namespace vgrid::busywait {

MemoryCache SyncPoints::view(pid_t tid) const {
  return MemoryCache(GuestMemory(tid), [this](std::uint64_t address, std::span<std::uint8_t> bytes) {
    breakpoints.hide(address, bytes);
  });
}

const Mappings& SyncPoints::mappings(pid_t tid) {
  if (!mappings_) mappings_.emplace(tid);
  return *mappings_;
}

// The fast path's page is shared too, but shows the same between any two turns.
bool SyncPoints::is_shared(pid_t tid, std::uint64_t address) {
  if (!has_shared_mapping_ || (address >= fast::kSyscallPage && address < fast::kEndOfSharedMemory))
    return false;
  if (!mappings(tid).find(address)) refresh();
  const Mapping* mapping = mappings(tid).find(address);
  return !mapping || mapping->is_shared;
}

bool SyncPoints::add(pid_t tid, std::uint64_t address) {
  return policy.admit(address) && breakpoints.add(GuestMemory(tid), mappings(tid), address);
}

bool SyncPoints::add_loop(pid_t tid, const Period& period) {
  const std::uint64_t address = period.back_edge;
  policy.site(address).steps = period.steps;
  if (!breakpoints.has(address)) {
    refresh();
    if (!add(tid, address)) return false;
  }
  return policy.site(address).is_loop = true;
}

std::vector<std::uint8_t> SyncPoints::code_between(pid_t tid, std::uint64_t from, std::uint64_t to) const {
  const std::uint64_t start = from - from % 8;
  std::vector<std::uint8_t> code((to - start + 7) / 8 * 8);
  if (GuestMemory(tid).read_some({start}, {reinterpret_cast<char*>(code.data()), code.size()}) < code.size())
    return {};
  breakpoints.hide(start, code);
  code.resize(to - start);
  code.erase(code.begin(), code.begin() + static_cast<long>(from - start));
  return code;
}

std::vector<std::uint8_t> SyncPoints::code_before(pid_t tid, std::uint64_t position, std::size_t size) {
  const Mapping* code = mappings(tid).find(position);
  return code ? code_between(tid, std::max(position - size, code->start), position)
              : std::vector<std::uint8_t>();
}

bool SyncPoints::add_store_before(pid_t tid, std::uint64_t position) {
  constexpr std::size_t kLead = 96;
  refresh();
  const std::vector<std::uint8_t> code = code_before(tid, position, kLead);
  const auto offset = last_store_in(code);
  return offset && add(tid, position - code.size() + *offset);
}

bool SyncPoints::add_atomics_of(pid_t tid, const Mapping& library, std::uint64_t near) {
  // To decode a mebibyte takes some milliseconds.
  constexpr std::uint64_t kReach = 1 << 19;
  const std::uint64_t middle = library.start + (near - library.start + kReach / 2) / kReach * kReach;
  const bool is_small = library.end - library.start <= 2 * kReach;
  const std::uint64_t from = is_small ? library.start : std::max(middle, library.start + kReach) - kReach;
  const std::uint64_t to = std::min(from + 2 * kReach, library.end);
  const auto [entry, is_new] = searched_.try_emplace({from, to}, false);
  if (!is_new || library.inode == 0) return entry->second;
  const auto atomics =
      atomics_in_library(GuestMemory(tid), mappings(tid), library, from, code_between(tid, from, to));
  for (const std::uint64_t address : atomics) add(tid, address);
  return entry->second = !atomics.empty();
}

void SyncPoints::note_release(pid_t tid, std::uint64_t address) {
  constexpr std::size_t kLead = 256;
  // The end of a program's start-up, or a stop for its garbage collector, can end a loop that is no wait. So
  // a loop counts as one only after this many releases.
  constexpr int kReleasesOfAWait = 3;
  if (++policy.site(address).releases != kReleasesOfAWait) return;
  has_met_others_ = true;
  refresh();
  const std::vector<Mapping>& all = mappings(tid).all();
  const Mapping* library = mappings(tid).find(address);
  const auto program =
      std::ranges::find_if(all, [](const Mapping& one) { return one.is_executable && one.inode; });
  if (program != all.end()) add_atomics_of(tid, *program, program->start);
  if (!library || add_atomics_of(tid, *library, address)) return;
  // Go's code has no unwind table, nor has code that is made at run time.
  const std::vector<std::uint8_t> code = code_before(tid, address, kLead);
  const std::vector<std::size_t> offsets = last_atomics_in(code);
  for (auto offset = offsets.rbegin(); offset != offsets.rend(); ++offset)
    add(tid, address - code.size() + *offset);
  if (library->inode == 0 || !offsets.empty()) policy.note_unordered_atomics();
}

void SyncPoints::add_readers(pid_t tid) {
  for (const auto& [reader, misses] : policy.readers()) {
    const Mapping* code = breakpoints.has(reader) ? nullptr : mappings(tid).find(reader);
    // Code that is made at run time would use up the debug registers, which its loops need.
    if (code && code->inode != 0) add(tid, reader);
  }
}

void SyncPoints::note_stop(pid_t tid, std::uint64_t address, SyncPolicy::Stop stop) {
  if (breakpoints.has(address) && !policy.note_stop(address, stop))
    breakpoints.remove(GuestMemory(tid), address);
}

}  // namespace vgrid::busywait
