#include "interpose/sched/futexes.h"

#include <linux/futex.h>

#include <algorithm>
#include <array>

#include "interpose/task/host_context.h"
#include "interpose/task/thread.h"
#include "interpose/trace/mappings.h"

namespace vgrid {

Futexes::Key Futexes::key_of(const Thread& thread, GuestPtr<std::uint32_t> word, bool is_private) {
  if (word.address % sizeof(std::uint32_t) != 0) throw CallError{EINVAL};
  const Key in_process{thread.process->sync_points.get(), 0, 0, word.address};
  if (is_private) return in_process;
  // Linux needs the page of a shared word, even to wake its waiters.
  thread.tracee.memory().read(word);
  const Mappings mappings(thread.tracee.tid());
  const Mapping* place = mappings.find(word.address);
  if (!place) throw CallError{EFAULT};
  return place->is_shared
             ? Key{nullptr, place->device, place->inode, place->offset + word.address - place->start}
             : in_process;
}

void Futexes::Waiter::join(const Key& key, GuestPtr<std::uint32_t> word, std::uint32_t value,
                           std::uint32_t bits) {
  leave();
  std::list<Waiter*>& queue = futexes_.queues_[key];
  place_ = queue.insert(queue.end(), this);
  key_ = key;
  word_ = word;
  value_ = value;
  bits_ = bits;
  queued_ = true;
  woken_ = false;
}

void Futexes::Waiter::leave() {
  if (!std::exchange(queued_, false)) return;
  const auto queue = futexes_.queues_.find(key_);
  queue->second.erase(place_);
  if (queue->second.empty()) futexes_.queues_.erase(queue);
}

void Futexes::wake(Waiter& waiter) {
  waiter.leave();
  waiter.woken_ = true;
  host_.scheduler().wake_from_futex(waiter.thread_);
}

int Futexes::wake(const Key& key, int most, std::uint32_t bits) {
  const auto queue = queues_.find(key);
  if (queue == queues_.end()) return 0;
  std::vector<Waiter*> chosen;
  for (Waiter* waiter : queue->second) {
    if (std::ssize(chosen) >= most) break;
    if (waiter->bits_ & bits) chosen.push_back(waiter);
  }
  for (Waiter* waiter : chosen) wake(*waiter);
  return static_cast<int>(chosen.size());
}

int Futexes::requeue(const Key& from, const Key& to, int most) {
  const auto queue = queues_.find(from);
  const int count = queue == queues_.end() ? 0 : std::min(most, static_cast<int>(queue->second.size()));
  for (int i = 0; i < count; ++i) {
    Waiter& waiter = *queues_.at(from).front();
    waiter.join(to, {}, 0, waiter.bits_);
  }
  return count;
}

void Futexes::wake_changed(const Process& process) {
  std::vector<Waiter*> changed;
  for (const void* owner : std::array<const void*, 2>{nullptr, process.sync_points.get()}) {
    for (auto queue = queues_.lower_bound({owner});
         queue != queues_.end() && queue->first.address_space == owner; ++queue) {
      // The waiters of one queue all wait on the same word, but a requeued one does not know its address.
      std::optional<std::uint32_t> value;
      for (Waiter* waiter : queue->second) {
        if (!waiter->word_) continue;
        if (std::uint32_t bits = 0;
            !value && waiter->thread_.tracee.memory().read_some(
                          {waiter->word_.address}, {reinterpret_cast<char*>(&bits), sizeof bits}) > 0)
          value = bits;
        if (value && *value != waiter->value_ && (*value == 0 || (*value & FUTEX_OWNER_DIED)))
          changed.push_back(waiter);
      }
    }
  }
  // Keys are ordered by addresses and inodes, which differ from run to run.
  std::ranges::sort(changed, {}, [](const Waiter* waiter) { return waiter->thread_.guest_tid; });
  for (Waiter* waiter : changed) wake(*waiter);
}

}  // namespace vgrid
