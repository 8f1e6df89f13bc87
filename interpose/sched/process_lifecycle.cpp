#include "interpose/sched/process_lifecycle.h"

#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "core/errors.h"
#include "interpose/sched/crowded_host.h"

namespace vgrid {
namespace {

/// For a thread that has just made a process.
std::uint64_t clone_flags(const Tracee& parent) {
  const Registers registers(parent);
  const std::uint64_t argument = registers.raw().rdi;
  std::uint64_t flags = registers.call_number() == SYS_clone ? argument : 0;
  if (registers.call_number() == SYS_clone3)
    parent.memory().read_some({argument}, {reinterpret_cast<char*>(&flags), sizeof flags});
  return registers.call_number() == SYS_vfork ? CLONE_VM : flags;
}

}  // namespace

std::shared_ptr<Process> ProcessLifecycle::add_process(const InheritedState& inherited, pid_t pid,
                                                       const ThreadStatus& status) {
  auto process = std::make_shared<Process>(inherited, pid, status);
  process->started = host_.now();
  process->uptime_at_start = host_.clocks.uptime(host_.now());
  process->real_cpu_seen = host_.worker.kernel.cpu_time(pid);
  parts_.table.add(process);
  by_real_pid_[pid] = process;
  unwaited_cpu_time_.erase(process->guest_pid);
  enforce_limit(host_, parts_.signals, process, RLIMIT_CPU);
  return process;
}

Thread& ProcessLifecycle::add_thread(const std::shared_ptr<Process>& process, pid_t tid, pid_t guest_tid) {
  return parts_.table.add(std::make_shared<Thread>(process, Tracee(tid, host_.worker.kernel), guest_tid,
                                                   host_.worker.events, host_.facts().owner));
}

Thread& ProcessLifecycle::adopt_init(pid_t pid) {
  const auto init = add_process({.limits = ResourceLimits::initial(host_.worker.settings.must_repeat())}, pid,
                                host_.worker.kernel.status(pid));
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource)
    enforce_limit(host_, parts_.signals, init, resource);
  return add_thread(init, pid, 1);
}

Thread* ProcessLifecycle::adopt_child(Thread& parent, bool by_vfork) {
  const Tracee child(parent.tracee.new_child(), host_.worker.kernel);
  if (child.tid() == 0 || child.wait().kind == Stop::Kind::died) return nullptr;
  const ThreadStatus status = child.status();
  std::shared_ptr<Process> process = parent.process;
  if (status.process == child.tid()) {
    parent.process->has_had_children = true;
    process = add_process(*parent.process, child.tid(), status);
    const std::uint64_t flags = clone_flags(parent.tracee);
    if (flags & CLONE_FILES) {
      parent.process->shares_descriptors = process->shares_descriptors = true;
      host_.descriptors.drop(parent.process->pid);
    }
    if ((flags & CLONE_VM) == 0)
      process->sync_points = std::make_shared<busywait::SyncPoints>(*process->sync_points);
    if (!process->tree) {
      process->tree = std::move(expected_.front());
      expected_.pop_front();
      process->is_tree_root = true;
    }
    JobTracker::forked(parent, *process);
    ++host_.worker.liveness.progress;
    ++process->tree->alive;
    parts_.process_accounting.began(*process, *parent.process);
    if (by_vfork) process->vfork_parent = parent.weak_from_this();
    host_.worker.recorder.process_started(host_.facts().id, host_.now(), process->guest_pid);
  }
  Thread& thread = add_thread(process, child.tid(), status.guest_id);
  if (process->threads.size() > kManyThreads && !process->cpu_clock_sum)
    process->cpu_clock_sum.emplace(process->pid);
  thread.priority = parent.priority.inherited();
  thread.affinity = parent.affinity;
  thread.credentials = parent.credentials;
  thread.maybe_signalled = status.all_pending() != 0;
  return &thread;
}

void ProcessLifecycle::executed(Thread& thread) {
  Process& process = *thread.process;
  process.charged = process.tree != nullptr;
  process.segv_action = process.trap_action = {};
  process.sync_points = std::make_shared<busywait::SyncPoints>();
  process.fast = {};
  process.descriptors = {};
  thread.credentials.executed();
  thread.busy_wait = {};
  std::erase_if(process.timers.by_id, [](const auto& entry) { return entry.first >= 0; });
  if (process.tree && process.tree->is_service)
    parts_.process_accounting.pass_to(thread, host_.worker.jobs.client_after_exec(process));
  release_vfork_parent(process);
  note_closed_files();
}

void ProcessLifecycle::note_closed_files() {
  host_.scheduler().locks_may_be_free();
  if (on_closed_files) on_closed_files();
}

void ProcessLifecycle::replace_leader(Thread& thread) {
  collect_dead_siblings(thread);
  Process& process = *thread.process;
  remove(*process.threads.front());
  thread.tracee = Tracee(process.pid, host_.worker.kernel);
  parts_.table.renumber(thread, process.guest_pid);
}

void ProcessLifecycle::release_vfork_parent(Process& child) {
  const auto parent = std::exchange(child.vfork_parent, {}).lock();
  if (parent && parent->state == Thread::State::vforking) host_.scheduler().start(*parent, host_.now());
}

void ProcessLifecycle::remove(Thread& thread) {
  const auto kept = thread.shared_from_this();
  host_.scheduler().withdraw(thread);
  parts_.table.remove(thread);
}

void ProcessLifecycle::thread_exited(Thread& thread) {
  const auto process = thread.process;
  if (thread.is_leader()) {
    host_.scheduler().withdraw(thread);
  } else {
    remove(thread);
  }
  parts_.futexes.wake_changed(*process);
  // A signal for the process may have been waiting for this thread.
  if (thread.maybe_signalled) parts_.signals.mark_pending(process);
}

// The kernel kills a thread's siblings all at once, and signals each death. So the search can stop at the
// first that still lives.
void ProcessLifecycle::collect_dead_siblings(const Thread& thread) {
  const auto& threads = thread.process->threads;
  for (std::size_t place = threads.size(); place-- > 0;) {
    Thread& sibling = *threads[place];
    if (&sibling == &thread || sibling.is_leader()) continue;
    const auto stop = sibling.tracee.poll();
    if (!stop) return;
    if (stop->kind == Stop::Kind::died) remove(sibling);
  }
}

// If a host's init is killed, the kernel kills all its guests, and init cannot be reaped until they have
// been.
void ProcessLifecycle::check_init() const {
  if (parts_.table.find(1)->is_dying())
    throw MachineError("the init process of " + host_.facts().name + " has been killed from outside the run");
}

void ProcessLifecycle::reap(const std::vector<std::shared_ptr<Process>>& dying) {
  if (!dying.empty()) check_init();
  for (const auto& process : dying) {
    // A leader is reported only after its threads.
    while (process->threads.size() > 1) {
      process->threads.back()->tracee.reap();
      remove(*process->threads.back());
    }
    siginfo_t ignored{};
    TEMP_FAILURE_RETRY(waitid(P_PID, process->pid, &ignored, WEXITED | WNOWAIT | __WALL));
    CpuUsage::sample(host_, *process);
  }
  // A parent hears of a traced child only when the tracer has reaped it.
  for (const auto& process : dying) ended(process, Tracee(process->pid, host_.worker.kernel).reap());
}

void ProcessLifecycle::reap_rest(Thread& collected, int wait_status) {
  const auto process = collected.process;
  if (collected.is_leader()) {
    ended(process, wait_status);
  } else {
    remove(collected);
    reap({process});
  }
}

void ProcessLifecycle::ended(const std::shared_ptr<Process>& process, int wait_status) {
  if (!process->tree) throw MachineError("the init process of " + host_.facts().name + " has died");
  if (WIFSIGNALED(wait_status)) check_init();
  while (!process->threads.empty()) remove(*process->threads.back());
  process->timers.by_id.clear();
  host_.descriptors.drop(process->pid);
  parts_.table.remove(*process);
  by_real_pid_.erase(process->pid);
  CpuTimes used = parts_.cpu_usage.ended(*process);
  used += process->children_cpu_time;
  if (!process->is_tree_root) unwaited_cpu_time_[process->guest_pid] = used;
  host_.worker.recorder.process_exited(host_.facts().id, host_.now(), process->guest_pid, wait_status);

  release_vfork_parent(*process);
  parts_.futexes.wake_changed(*process);
  note_closed_files();
  tell_parent(*process);

  ProcessTree& tree = *process->tree;
  --tree.alive;
  parts_.process_accounting.ended(*process, wait_status);
  if (process->is_tree_root) tree.first_exited(wait_status);
  if (tree.alive == 0) tree.last_exited(wait_status);
}

void ProcessLifecycle::tell_parent(const Process& child) {
  const auto parent = by_real_pid_.find(child.parent);
  // Orphans go to a parent that vgrid does not know, and a terminal's session is hung up.
  if (parent == by_real_pid_.end() || child.has_had_children || parts_.signals.uses_terminals) {
    parts_.signals.mark_all_pending();
    host_.scheduler().child_changed(nullptr);
  } else {
    parts_.signals.mark_pending(parent->second.lock());
    host_.scheduler().child_changed(parent->second.lock().get());
  }
}

std::optional<CpuTimes> ProcessLifecycle::take_cpu_time_of(pid_t guest_pid) {
  const auto entry = unwaited_cpu_time_.extract(guest_pid);
  return entry ? std::optional(entry.mapped()) : std::nullopt;
}

}  // namespace vgrid
