#include "interpose/task/process_table.h"

#include "core/errors.h"

namespace vgrid {

// Threads and their process point at each other.
ProcessTable::~ProcessTable() {
  for (const auto& [pid, process] : processes_) process->threads.clear();
}

std::shared_ptr<Process> ProcessTable::find(pid_t guest_pid) const {
  const auto found = processes_.find(guest_pid);
  return found == processes_.end() ? nullptr : found->second;
}

Thread* ProcessTable::find_thread(pid_t guest_tid) const {
  const auto found = threads_.find(guest_tid);
  return found == threads_.end() ? nullptr : found->second;
}

Fd ProcessTable::borrow_from_init(int number) const {
  Fd copy = find(1)->borrow(number);
  if (!copy) throw_errno("reach the init process of a host");
  return copy;
}

Thread& ProcessTable::add(std::shared_ptr<Thread> thread) {
  Thread& added = *thread;
  threads_[added.guest_tid] = &added;
  last_guest_id_ = added.guest_tid;
  added.process->threads.push_back(std::move(thread));
  return added;
}

void ProcessTable::remove(const Thread& thread) {
  const auto kept = thread.shared_from_this();
  threads_.erase(thread.guest_tid);
  std::erase(thread.process->threads, kept);
}

void ProcessTable::renumber(Thread& thread, pid_t guest_tid) {
  threads_.erase(std::exchange(thread.guest_tid, guest_tid));
  threads_[guest_tid] = &thread;
}

}  // namespace vgrid
