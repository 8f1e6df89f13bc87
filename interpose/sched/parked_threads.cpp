#include "interpose/sched/parked_threads.h"

#include <algorithm>
#include <utility>

namespace vgrid::busywait {
namespace {

SyncPoints& points_of(const Thread& thread) { return *thread.process->sync_points; }

const Mappings& mappings_of(const Thread& thread) { return points_of(thread).mappings(thread.tracee.tid()); }

bool share_address_space(const Thread& a, const Thread& b) { return &points_of(a) == &points_of(b); }

std::uint64_t reader_of(const Thread& waiter, std::uint64_t word) {
  return std::ranges::lower_bound(waiter.spin->loop.loop()->period().memory, word, {},
                                  &Period::Access::address)
      ->reader;
}

}  // namespace

void ParkedThreads::add(Thread& thread) {
  threads_[thread.wait_number] = &thread;
  const auto& loop = thread.spin->loop.loop();
  if (!loop) return;
  for (const Period::Access& access : loop->period().memory) {
    if (access.steady && points_of(thread).policy.wants_watch(access.reader))
      thread.spin->watched.push_back(access.address);
  }
}

Thread* ParkedThreads::find_conflict(const Thread& thread, const ParkedLoop& loop) const {
  for (const auto& [number, other] : threads_) {
    const ParkedLoop& theirs = other->spin->loop;
    if (share_address_space(thread, *other) && (theirs.blocks(loop) || loop.blocks(theirs))) return other;
  }
  return nullptr;
}

// Calls `found` for each waiter that is not released yet, with the addresses of its words that have changed.
template <class Found>
void ParkedThreads::compare_memory(const Thread* writer, Found found) const {
  const bool reaches_all = !writer || writer->has_written_to_others;
  WatchedMemory::Reading reading;
  const Thread* last_reader = nullptr;
  for (const auto& [number, thread] : threads_) {
    if (thread->spin->is_released) continue;
    if (!last_reader || !share_address_space(*last_reader, *thread)) reading.of = nullptr;
    last_reader = thread;
    const WatchedMemory& watched = thread->spin->loop.memory();
    const auto is_shared = [waiter = thread](std::uint64_t address) {
      return points_of(*waiter).is_shared(waiter->tracee.tid(), address);
    };
    found(*thread, reaches_all || share_address_space(*writer, *thread)
                       ? watched.changes(thread->tracee.memory(), reading)
                       : watched.shared_changes(thread->tracee.memory(), reading, is_shared));
  }
}

void ParkedThreads::note_writes_so_far(const Thread& writer, Duration ran) {
  compare_memory(&writer, [&](Thread& waiter, const std::vector<std::uint64_t>& changes) {
    if (!changes.empty() && !waiter.spin->changed_after) waiter.spin->changed_after = ran;
  });
}

std::vector<Thread*> ParkedThreads::find_released(Thread* writer, Writes writes, bool learns) {
  if (writer && learns && writes == Writes::just_before_end) note_watched_store(*writer);
  std::vector<Thread*> released;
  compare_memory(writer, [&](Thread& waiter, const std::vector<std::uint64_t>& changes) {
    if (changes.empty()) return waiter.spin->changed_after.reset();
    waiter.spin->is_released = true;
    released.push_back(&waiter);
    if (writer && learns) learn(waiter, changes, *writer, writes);
  });
  if (writer) writer->has_written_to_others = false;
  return released;
}

void ParkedThreads::learn(Thread& waiter, std::span<const std::uint64_t> changes, Thread& writer,
                          Writes writes) {
  const auto& loop = waiter.spin->loop.loop();
  if (!loop || waiter.spin->loop.naps()) return;
  SyncPoints& points = points_of(waiter);
  points.note_release(waiter.tracee.tid(), loop->period().back_edge);
  for (const Thread* thread : {&waiter, &writer}) {
    SyncPolicy& policy = points_of(*thread).policy;
    writes == Writes::anywhere ? policy.note_surprise() : policy.note_exact_release();
  }
  for (const std::uint64_t address : changes) {
    const std::uint64_t reader = reader_of(waiter, address);
    points.policy.note_reader(reader, writes != Writes::anywhere);
    if (writes != Writes::anywhere || !points.policy.wants_watch(reader)) continue;
    // Either process may have mapped the memory since its mappings were last read.
    points.refresh();
    points_of(writer).refresh();
  }
}

// The store may have left the word as it was. The one that changes it is then likely to be the next.
void ParkedThreads::note_watched_store(Thread& writer) {
  if (!points_of(writer).add_store_before(writer.tracee.tid(), Registers(writer.tracee).raw().rip)) return;
  for (const auto& [number, waiter] : threads_) {
    for (const std::uint64_t address : std::exchange(waiter->spin->watched, {}))
      points_of(*waiter).policy.note_store_found(reader_of(*waiter, address));
  }
}

DebugRegisters ParkedThreads::debug_registers_for(const Thread& thread) {
  std::vector<std::uint64_t> words;
  const auto add_words = [&](const Thread& waiter, std::span<const std::uint64_t> addresses) {
    for (const std::uint64_t address : addresses) {
      const auto word = share_address_space(thread, waiter)
                            ? address
                            : mappings_of(thread).translate(mappings_of(waiter), address);
      if (word && std::ranges::count(words, *word) == 0) words.push_back(*word);
    }
  };
  for (const auto& [number, waiter] : threads_) {
    if (!waiter->spin->is_released) add_words(*waiter, waiter->spin->watched);
  }
  std::erase_if(approaching_, [](const auto& known) {
    const auto waiter = known.lock();
    return !waiter || waiter->busy_wait.next_awaited.empty();
  });
  for (const auto& known : approaching_) add_words(*known.lock(), known.lock()->busy_wait.next_awaited);
  return DebugRegisters::of(points_of(thread).breakpoints.in_registers(), words);
}

std::vector<Thread*> ParkedThreads::visible_to(const Thread& reader) const {
  std::vector<Thread*> found;
  for (const auto& [number, waiter] : threads_) {
    if (!waiter->spin->loop.has_results_in_memory()) continue;
    const auto is_shared = [thread = waiter](const Period::Output& output) {
      const bool is_result = output.place.is_memory && output.value.term;
      const Mapping* mapping = is_result ? mappings_of(*thread).find(output.place.at) : nullptr;
      return mapping && mapping->is_shared;
    };
    if (share_address_space(reader, *waiter) ||
        std::ranges::any_of(waiter->spin->loop.loop()->period().outputs, is_shared))
      found.push_back(waiter);
  }
  return found;
}

}  // namespace vgrid::busywait
