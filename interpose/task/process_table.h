// A host's processes and threads, by the ids that its guests know them by.
#pragma once

#include "interpose/task/thread.h"

namespace vgrid {

class ProcessTable {
 public:
  ProcessTable() = default;
  ProcessTable(const ProcessTable&) = delete;
  ~ProcessTable();

  const std::map<pid_t, std::shared_ptr<Process>>& all() const { return processes_; }
  std::shared_ptr<Process> find(pid_t guest_pid) const;
  Thread* find_thread(pid_t guest_tid) const;
  std::size_t thread_count() const { return threads_.size(); }
  pid_t last_guest_id() const { return last_guest_id_; }
  /// A copy of one of init's descriptors. Those that are seldom needed are kept there, as the worker's own
  /// are scarce.
  Fd borrow_from_init(int number) const;

  void add(const std::shared_ptr<Process>& process) { processes_[process->guest_pid] = process; }
  void remove(const Process& process) { processes_.erase(process.guest_pid); }
  /// These two also keep the list of threads in its process.
  Thread& add(std::shared_ptr<Thread> thread);
  void remove(const Thread& thread);
  void renumber(Thread& thread, pid_t guest_tid);

 private:
  std::map<pid_t, std::shared_ptr<Process>> processes_;
  std::map<pid_t, Thread*> threads_;
  pid_t last_guest_id_ = 0;
};

}  // namespace vgrid
