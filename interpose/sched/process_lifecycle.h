// Follows a host's processes and threads through fork, exec and exit, and tells all whom that concerns.
#pragma once

#include <deque>
#include <map>

#include "interpose/sched/futexes.h"
#include "interpose/task/cpu_usage.h"
#include "interpose/task/process_accounting.h"
#include "interpose/task/signals.h"

namespace vgrid {

class ProcessLifecycle {
 public:
  /// Those who must learn of a process's start or end.
  struct Parts {
    ProcessTable& table;
    Signals& signals;
    Futexes& futexes;
    CpuUsage& cpu_usage;
    ProcessAccounting& process_accounting;
  };

  ProcessLifecycle(HostContext& host, const Parts& parts) : host_(host), parts_(parts) {}
  ProcessLifecycle(const ProcessLifecycle&) = delete;

  /// Takes in the host's init, which is traced and stopped.
  Thread& adopt_init(pid_t pid);
  /// Init's next child starts this process tree.
  void expect(std::shared_ptr<ProcessTree> tree) { expected_.push_back(std::move(tree)); }
  /// Takes in the thread or process that `parent` has just made. Null if it was killed at birth.
  Thread* adopt_child(Thread& parent, bool by_vfork);
  void executed(Thread& thread);
  /// A thread that called exec has taken its leader's place.
  void replace_leader(Thread& thread);

  /// A thread has ended by itself, and its process lives on.
  void thread_exited(Thread& thread);
  /// Forgets those of a thread's siblings that exec or a fatal signal has ended.
  void collect_dead_siblings(const Thread& thread);
  /// Throws MachineError if the host's init has been killed.
  void check_init() const;
  /// Waits for processes that are dying, and then lets their parents know, one at a time.
  void reap(const std::vector<std::shared_ptr<Process>>& dying);
  /// The same for a process of which one thread is already collected.
  void reap_rest(Thread& collected, int wait_status);

  /// A process has exited, stopped or continued.
  void tell_parent(const Process& child);
  /// The CPU time of a child that has exited, with its own children's. Each is given out once.
  std::optional<CpuTimes> take_cpu_time_of(pid_t guest_pid);

  /// Is called when exec or a process's end has closed descriptors.
  std::function<void()> on_closed_files;

 private:
  void note_closed_files();
  Thread& add_thread(const std::shared_ptr<Process>& process, pid_t tid, pid_t guest_tid);
  std::shared_ptr<Process> add_process(const InheritedState& inherited, pid_t pid,
                                       const ThreadStatus& status);
  void remove(Thread& thread);
  void release_vfork_parent(Process& child);
  void ended(const std::shared_ptr<Process>& process, int wait_status);

  HostContext& host_;
  Parts parts_;
  std::map<pid_t, std::weak_ptr<Process>> by_real_pid_;
  std::map<pid_t, CpuTimes> unwaited_cpu_time_;
  std::deque<std::shared_ptr<ProcessTree>> expected_;
};

}  // namespace vgrid
