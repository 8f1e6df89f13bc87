// Priorities, policies and affinity. They decide the shares of the virtual cores. The real threads stay
// SCHED_BATCH on their worker's core, so that none can take that core from the worker.
#include <linux/capability.h>

#include <algorithm>
#include <cstring>

#include "interpose/sched/scheduler.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/syscalls/other_threads.h"
#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"
#include "interpose/task/thread.h"
#include "interpose/trace/time_formats.h"

namespace vgrid::calls {
namespace {

/// The kernel's `struct sched_attr`, whose header cannot meet the C library's.
struct SchedAttributes {
  static constexpr std::uint32_t kFirstSize = 48;
  static constexpr std::uint32_t kLargestSize = 4096;
  static constexpr std::uint64_t kResetOnFork = 0x01;
  static constexpr std::uint64_t kKeepPolicy = 0x08;
  static constexpr std::uint64_t kKeepParameters = 0x10;
  static constexpr std::uint64_t kClampUtilization = 0x60;
  static constexpr std::uint64_t kAllFlags = 0x7f;

  std::uint32_t size;
  std::int32_t policy;
  std::uint64_t flags;
  std::int32_t nice;
  std::int32_t priority;
  std::uint64_t runtime;
  std::uint64_t deadline;
  std::uint64_t period;
  std::uint32_t least_utilization;
  std::uint32_t most_utilization;
};

Thread& scheduled_thread(const Call& call, ProcessTable& processes) {
  if (call.integer(0) < 0) throw CallError{EINVAL};
  return thread_named(call, processes, call.integer(0));
}

bool may_schedule_all(const Call& call) { return Identity::of(call, call.thread()).can(CAP_SYS_NICE); }

bool caller_owns(const Call& call, const Thread& thread) {
  return &thread == &call.thread() || Identity::of(call, call.thread()).owns(Identity::of(call, thread));
}

void check_priority(const Call& call, const Thread& thread, const Priority& wanted) {
  if (!wanted.is_valid()) throw CallError{EINVAL};
  const bool needs_no_privilege =
      thread.priority.may_become(wanted, thread.process->limits.on_priority()) && caller_owns(call, thread);
  if (!needs_no_privilege && !may_schedule_all(call)) throw CallError{EPERM};
}

Outcome change_priority(const Call& call, Scheduler& scheduler, Thread& thread, const Priority& wanted) {
  check_priority(call, thread, wanted);
  scheduler.set_priority(thread, wanted);
  return Outcome::answer(0);
}

int read_real_time_priority(const Call& call, std::size_t index) {
  if (call.integer(0) < 0 || !call.word(index)) throw CallError{EINVAL};
  return call.read<int>(index);
}

/// Whom getpriority and setpriority mean.
std::vector<Thread*> threads_to_nice(const Call& call, ProcessTable& processes) {
  const int who = call.integer(1);
  if (call.integer(0) == PRIO_PROCESS) return {&thread_named(call, processes, who)};
  std::vector<Thread*> threads;
  if (call.integer(0) == PRIO_PGRP) {
    threads = threads_of_group(call, processes, who);
  } else if (call.integer(0) == PRIO_USER) {
    const uid_t user = who == 0 ? Identity::of(call, call.thread()).user.real : who;
    for (const auto& [pid, process] : processes.all()) {
      for (const auto& thread : process->threads) {
        if (Identity::of(call, *thread).user.real == user) threads.push_back(thread.get());
      }
    }
  } else {
    throw CallError{EINVAL};
  }
  if (threads.empty()) throw CallError{ESRCH};
  return threads;
}

// A newer program may pass a longer struct, as long as it leaves the fields at zero that are unknown here.
SchedAttributes read_attributes(const Call& call) {
  const auto given = call.read<std::uint32_t>(1);
  const std::size_t size = given == 0 ? SchedAttributes::kFirstSize : given;
  if (size >= SchedAttributes::kFirstSize && size <= SchedAttributes::kLargestSize) {
    SchedAttributes attributes{};
    const auto bytes = call.memory().read(call.pointer<std::uint8_t>(1), size);
    const std::size_t known = std::min(size, sizeof attributes);
    std::memcpy(&attributes, bytes.data(), known);
    if (std::ranges::all_of(std::span(bytes).subspan(known), [](auto byte) { return byte == 0; }))
      return attributes;
  }
  call.memory().write(call.pointer<std::uint32_t>(1), sizeof(SchedAttributes));
  throw CallError{E2BIG};
}

}  // namespace

Outcome getpriority(Call& call, ProcessTable& processes) {
  int least = Priority::kMostNice;
  for (const Thread* thread : threads_to_nice(call, processes))
    least = std::min(least, thread->priority.nice);
  // The kernel's result is offset, so that it cannot be taken for an error.
  return Outcome::answer(20 - least);
}

Outcome setpriority(Call& call, ProcessTable& processes, Scheduler& scheduler) {
  const int nice = std::clamp(call.integer(2), Priority::kLeastNice, Priority::kMostNice);
  int error = 0;
  for (Thread* thread : threads_to_nice(call, processes)) {
    const bool is_within_limit =
        nice >= thread->priority.nice || thread->process->limits.on_priority().allow_nice(nice);
    const int refusal = !caller_owns(call, *thread) ? EPERM : is_within_limit ? 0 : EACCES;
    if (refusal != 0 && !may_schedule_all(call)) {
      error = refusal;
      continue;
    }
    Priority wanted = thread->priority;
    wanted.nice = nice;
    scheduler.set_priority(*thread, wanted);
  }
  return Outcome::answer(-error);
}

Outcome sched_getscheduler(Call& call, ProcessTable& processes) {
  const Priority& priority = scheduled_thread(call, processes).priority;
  return Outcome::answer(priority.policy | (priority.resets_on_fork ? SCHED_RESET_ON_FORK : 0));
}

Outcome sched_setscheduler(Call& call, ProcessTable& processes, Scheduler& scheduler) {
  const int policy = call.integer(1);
  if (policy < 0) return Outcome::fail(EINVAL);
  const int real_time = read_real_time_priority(call, 2);
  Thread& thread = scheduled_thread(call, processes);
  return change_priority(
      call, scheduler, thread,
      {policy & ~SCHED_RESET_ON_FORK, thread.priority.nice, real_time, (policy & SCHED_RESET_ON_FORK) != 0});
}

Outcome sched_getparam(Call& call, ProcessTable& processes) {
  if (!call.word(1)) return Outcome::fail(EINVAL);
  call.memory().write(call.pointer<int>(1), scheduled_thread(call, processes).priority.real_time);
  return Outcome::answer(0);
}

Outcome sched_setparam(Call& call, ProcessTable& processes, Scheduler& scheduler) {
  const int real_time = read_real_time_priority(call, 1);
  Thread& thread = scheduled_thread(call, processes);
  Priority wanted = thread.priority;
  wanted.real_time = real_time;
  return change_priority(call, scheduler, thread, wanted);
}

Outcome sched_getattr(Call& call, ProcessTable& processes) {
  const auto room = static_cast<std::uint32_t>(call.integer(2));
  if (!call.word(1) || room < SchedAttributes::kFirstSize || room > SchedAttributes::kLargestSize ||
      call.integer(3) != 0)
    return Outcome::fail(EINVAL);
  const Priority& priority = scheduled_thread(call, processes).priority;
  const SchedAttributes attributes{.size = std::min<std::uint32_t>(room, sizeof attributes),
                                   .policy = priority.policy,
                                   .flags = priority.resets_on_fork ? SchedAttributes::kResetOnFork : 0,
                                   .nice = priority.is_real_time() ? 0 : priority.nice,
                                   .priority = priority.real_time};
  std::vector<std::uint8_t> bytes(room);
  std::memcpy(bytes.data(), &attributes, attributes.size);
  call.memory().write_all(call.pointer<std::uint8_t>(1), bytes);
  return Outcome::answer(0);
}

Outcome sched_setattr(Call& call, ProcessTable& processes, Scheduler& scheduler) {
  if (!call.word(1) || call.integer(0) < 0 || call.integer(2) != 0) return Outcome::fail(EINVAL);
  const SchedAttributes given = read_attributes(call);
  if (given.policy < 0) return Outcome::fail(EINVAL);
  Thread& thread = scheduled_thread(call, processes);
  if (given.flags & ~SchedAttributes::kAllFlags) return Outcome::fail(EINVAL);
  if (given.flags & SchedAttributes::kClampUtilization) return Outcome::fail(EOPNOTSUPP);
  Priority wanted = thread.priority;
  if (!(given.flags & SchedAttributes::kKeepPolicy)) {
    wanted.policy = given.policy;
    wanted.resets_on_fork = given.flags & SchedAttributes::kResetOnFork;
  }
  if (wanted.policy == SCHED_DEADLINE) {
    call.host().worker.recorder.warn("SCHED_DEADLINE is not supported; it fails as without the privilege");
    return Outcome::fail(EPERM);
  }
  if (given.flags & SchedAttributes::kKeepParameters) {
    // Linux checks the policy, and then changes only the reset-on-fork flag.
    check_priority(call, thread, wanted);
    thread.priority.resets_on_fork = wanted.resets_on_fork;
    return Outcome::answer(0);
  }
  wanted.real_time = given.priority;
  if (wanted.policy == SCHED_OTHER || wanted.policy == SCHED_BATCH)
    wanted.nice = std::clamp(given.nice, Priority::kLeastNice, Priority::kMostNice);
  return change_priority(call, scheduler, thread, wanted);
}

// Linux's defaults: sched_rr_timeslice_ms, and the base slice of normal threads on a large machine.
Outcome sched_rr_get_interval(Call& call, ProcessTable& processes) {
  const int policy = scheduled_thread(call, processes).priority.policy;
  call.memory().write(call.pointer<timespec>(1), to_timespec(policy == SCHED_RR     ? 100ms
                                                             : policy == SCHED_FIFO ? 0ms
                                                                                    : 3ms));
  return Outcome::answer(0);
}

Outcome sched_yield(Call& call) {
  call.thread().place_in_line.reset();
  call.thread().has_yielded = true;
  return Outcome::answer(0);
}

Outcome sched_getaffinity(Call& call, ProcessTable& processes) {
  const int cores = call.host().facts().cores;
  std::vector<std::uint64_t> words((cores + 63) / 64);
  const std::size_t room = static_cast<unsigned>(call.integer(1));
  if (room < 8 * words.size() || room % 8 != 0) return Outcome::fail(EINVAL);
  const std::vector<bool> allowed = thread_named(call, processes, call.integer(0)).allowed_cores(cores);
  for (int core = 0; core < cores; ++core) words[core / 64] |= std::uint64_t{allowed[core]} << core % 64;
  call.memory().write_all(call.pointer<std::uint64_t>(2), words);
  return Outcome::answer(8 * std::ssize(words));
}

Outcome sched_setaffinity(Call& call, ProcessTable& processes, Scheduler& scheduler) {
  const int cores = call.host().facts().cores;
  const auto bytes =
      call.memory().read(call.pointer<std::uint8_t>(2),
                         std::min<std::size_t>(static_cast<unsigned>(call.integer(1)), (cores + 7) / 8));
  CoreSet affinity;
  for (int core = 0; core < cores && core < 8 * std::ssize(bytes); ++core) {
    if (bytes[core / 8] >> core % 8 & 1) affinity.push_back(core);
  }
  Thread& thread = thread_named(call, processes, call.integer(0));
  if (!caller_owns(call, thread) && !may_schedule_all(call)) return Outcome::fail(EPERM);
  if (affinity.empty()) return Outcome::fail(EINVAL);
  if (std::ssize(affinity) == cores) affinity.clear();
  scheduler.set_affinity(thread, std::move(affinity));
  return Outcome::answer(0);
}

Outcome getcpu(Call& call) {
  call.memory().write_if_asked(call.pointer<unsigned>(0),
                               call.thread().shown_core(call.host().facts().cores));
  call.memory().write_if_asked(call.pointer<unsigned>(1), 0);
  return Outcome::answer(0);
}

}  // namespace vgrid::calls
