#include "interpose/processes.h"

#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "core/errors.h"
#include "interpose/guest_host.h"

namespace vgrid {
namespace {

/// For a thread that has just made a process.
bool has_shared_its_memory(const Tracee& parent) {
  const Registers registers(parent);
  const std::uint64_t argument = registers.raw().rdi;
  std::uint64_t flags = registers.call_number() == SYS_clone ? argument : 0;
  if (registers.call_number() == SYS_clone3)
    parent.memory().read_some({argument}, {reinterpret_cast<char*>(&flags), sizeof flags});
  return registers.call_number() == SYS_vfork || (flags & CLONE_VM);
}

}  // namespace

// Threads and their process point at each other.
Processes::~Processes() {
  for (const auto& [pid, process] : by_guest_pid_) {
    for (const auto& thread : process->threads) host_.scheduler.withdraw(*thread);
    process->threads.clear();
  }
}

std::shared_ptr<Process> Processes::find(pid_t guest_pid) const {
  const auto found = by_guest_pid_.find(guest_pid);
  return found == by_guest_pid_.end() ? nullptr : found->second;
}

Thread* Processes::find_thread(pid_t guest_tid) const {
  const auto found = threads_.find(guest_tid);
  return found == threads_.end() ? nullptr : found->second;
}

std::shared_ptr<Process> Processes::add_process(const Heritage& heritage, pid_t pid,
                                                const ThreadStatus& status) {
  auto process = std::make_shared<Process>(heritage, pid, status);
  process->started = host_.now();
  process->real_cpu_seen = cpu_time_of(pid);
  by_guest_pid_[process->guest_pid] = process;
  by_real_pid_[pid] = process;
  unwaited_cpu_time_.erase(process->guest_pid);
  enforce_limit(host_, process, RLIMIT_CPU);
  return process;
}

Thread& Processes::add_thread(const std::shared_ptr<Process>& process, pid_t tid, pid_t guest_tid) {
  Thread& thread = *process->threads.emplace_back(
      std::make_shared<Thread>(process, tid, guest_tid, host_.worker.events, host_.facts().owner));
  threads_[guest_tid] = &thread;
  last_guest_id_ = guest_tid;
  return thread;
}

Thread& Processes::adopt_init(pid_t pid) {
  const auto init =
      add_process({.limits = ResourceLimits::initial(host_.worker.settings.cpu)}, pid, ThreadStatus::of(pid));
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) enforce_limit(host_, init, resource);
  return add_thread(init, pid, 1);
}

Thread* Processes::adopt_child(Thread& parent, bool by_vfork) {
  const Tracee child(parent.tracee.new_child());
  if (child.tid() == 0 || child.wait().kind == Stop::Kind::died) return nullptr;
  const ThreadStatus status = child.status();
  std::shared_ptr<Process> process = parent.process;
  if (status.process == child.tid()) {
    parent.process->has_had_children = true;
    process = add_process(*parent.process, child.tid(), status);
    if (!has_shared_its_memory(parent.tracee))
      process->sync_points = std::make_shared<busywait::SyncPoints>(*process->sync_points);
    if (!process->lineage) {
      process->lineage = std::move(expected_.front());
      expected_.pop_front();
      process->first_of_lineage = true;
    }
    JobTracker::forked(parent, *process);
    ++host_.worker.progress;
    ++process->lineage->alive;
    host_.chronicle.began(*process, *parent.process);
    if (by_vfork) process->vfork_parent = parent.weak_from_this();
    host_.worker.recorder.process_started(host_.facts().id, host_.now(), process->guest_pid);
  }
  Thread& thread = add_thread(process, child.tid(), status.guest_id);
  thread.priority = parent.priority.inherited();
  thread.affinity = parent.affinity;
  thread.credentials = parent.credentials;
  thread.maybe_signalled = status.all_pending() != 0;
  return &thread;
}

void Processes::executed(Thread& thread) {
  Process& process = *thread.process;
  process.charged = process.lineage != nullptr;
  process.segv_action = process.trap_action = {};
  process.sync_points = std::make_shared<busywait::SyncPoints>();
  process.fast = {};
  process.allowance = {};
  thread.credentials.executed();
  thread.busy_wait = {};
  std::erase_if(process.timers.by_id, [](const auto& entry) { return entry.first >= 0; });
  if (process.lineage && process.lineage->is_service)
    host_.chronicle.pass_to(thread, host_.worker.jobs.client_after_exec(process));
  release_vfork_parent(process);
  host_.scheduler.locks_may_be_free();
}

void Processes::replace_leader(Thread& thread) {
  collect_dead_siblings(thread);
  Process& process = *thread.process;
  remove(*process.threads.front());
  threads_.erase(thread.guest_tid);
  thread.tracee = Tracee(process.pid);
  thread.guest_tid = process.guest_pid;
  threads_[thread.guest_tid] = &thread;
}

void Processes::release_vfork_parent(Process& child) {
  const auto parent = std::exchange(child.vfork_parent, {}).lock();
  if (parent && parent->state == Thread::State::vforking) host_.scheduler.start(*parent, host_.now());
}

void Processes::remove(Thread& thread) {
  const auto kept = thread.shared_from_this();
  host_.scheduler.withdraw(thread);
  threads_.erase(thread.guest_tid);
  std::erase(thread.process->threads, kept);
}

void Processes::thread_exited(Thread& thread) {
  const auto process = thread.process;
  if (thread.is_leader()) {
    host_.scheduler.withdraw(thread);
  } else {
    remove(thread);
  }
  host_.futexes.wake_changed(*process);
  // A signal for the process may have been waiting for this thread.
  if (thread.maybe_signalled) host_.signals.stir(process);
}

void Processes::collect_dead_siblings(const Thread& thread) {
  for (const auto& sibling : std::vector(thread.process->threads)) {
    if (sibling.get() == &thread || sibling->is_leader()) continue;
    const auto stop = sibling->tracee.poll();
    if (stop && stop->kind == Stop::Kind::died) remove(*sibling);
  }
}

bool Processes::is_dying(const Process& process) {
  const auto live = std::ranges::find_if(
      process.threads, [](const auto& thread) { return thread->state != Thread::State::gone; });
  if (live == process.threads.end()) return true;
  const ThreadStatus status = (*live)->tracee.status();
  return status.is_dead() || (status.all_pending() & signal_bit(SIGKILL));
}

// The kernel then kills all its guests, and init cannot be reaped until they have been.
void Processes::check_init() const {
  if (is_dying(*by_guest_pid_.at(1)))
    throw MachineError("the init process of " + host_.facts().name + " has been killed from outside the run");
}

void Processes::reap(const std::vector<std::shared_ptr<Process>>& dying) {
  if (!dying.empty()) check_init();
  for (const auto& process : dying) {
    // A leader is reported only after its threads.
    while (process->threads.size() > 1) {
      process->threads.back()->tracee.reap();
      remove(*process->threads.back());
    }
    siginfo_t ignored{};
    TEMP_FAILURE_RETRY(waitid(P_PID, process->pid, &ignored, WEXITED | WNOWAIT | __WALL));
    CpuUsage::sample(*process);
  }
  // A parent hears of a traced child only when the tracer has reaped it.
  for (const auto& process : dying) ended(process, Tracee(process->pid).reap());
}

void Processes::reap_rest(Thread& collected, int wait_status) {
  const auto process = collected.process;
  if (collected.is_leader()) {
    ended(process, wait_status);
  } else {
    remove(collected);
    reap({process});
  }
}

void Processes::ended(const std::shared_ptr<Process>& process, int wait_status) {
  if (!process->lineage) throw MachineError("the init process of " + host_.facts().name + " has died");
  if (WIFSIGNALED(wait_status)) check_init();
  while (!process->threads.empty()) remove(*process->threads.back());
  process->timers.by_id.clear();
  by_guest_pid_.erase(process->guest_pid);
  by_real_pid_.erase(process->pid);
  CpuTimes used = host_.cpu_usage.ended(*process);
  used += process->children_cpu_time;
  if (!process->first_of_lineage) unwaited_cpu_time_[process->guest_pid] = used;
  host_.worker.recorder.process_exited(host_.facts().id, host_.now(), process->guest_pid, wait_status);

  release_vfork_parent(*process);
  host_.futexes.wake_changed(*process);
  host_.scheduler.locks_may_be_free();
  tell_parent(*process);

  Lineage& lineage = *process->lineage;
  --lineage.alive;
  host_.chronicle.ended(*process, wait_status);
  if (process->first_of_lineage) lineage.first_exited(wait_status);
  if (lineage.alive == 0) lineage.last_exited(wait_status);
}

void Processes::tell_parent(const Process& child) {
  const auto parent = by_real_pid_.find(child.parent);
  // Orphans go to a parent that vgrid does not know, and a terminal's session is hung up.
  if (parent == by_real_pid_.end() || child.has_had_children || host_.uses_terminals) {
    host_.signals.stir_all();
    host_.scheduler.child_changed(nullptr);
  } else {
    host_.signals.stir(parent->second.lock());
    host_.scheduler.child_changed(parent->second.lock().get());
  }
}

std::optional<CpuTimes> Processes::take_cpu_time_of(pid_t guest_pid) {
  const auto entry = unwaited_cpu_time_.extract(guest_pid);
  return entry ? std::optional(entry.mapped()) : std::nullopt;
}

}  // namespace vgrid
