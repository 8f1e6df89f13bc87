// Resource limits.
#include <linux/capability.h>

#include "interpose/syscalls/handlers.h"
#include "interpose/syscalls/other_threads.h"
#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"
#include "interpose/task/signals.h"
#include "interpose/task/thread.h"

namespace vgrid::calls {
namespace {

int resource_in(const Call& call, std::size_t index) {
  if (static_cast<unsigned>(call.integer(index)) >= RLIM_NLIMITS) throw CallError{EINVAL};
  return call.integer(index);
}

void set_limit(const Call& call, Signals& signals, const std::shared_ptr<Process>& process, int resource,
               const rlimit& wanted) {
  rlimit& limit = process->limits[resource];
  if (wanted.rlim_cur > wanted.rlim_max) throw CallError{EINVAL};
  if (wanted.rlim_max > limit.rlim_max && !Identity::of(call, call.thread()).can(CAP_SYS_RESOURCE))
    throw CallError{EPERM};
  // Linux's fs.nr_open.
  if (resource == RLIMIT_NOFILE && wanted.rlim_max > std::max<rlim_t>(limit.rlim_max, 1 << 20))
    throw CallError{EPERM};
  if (resource == RLIMIT_RSS && process->tree && process->tree->limits_rss &&
      wanted.rlim_cur < limit.rlim_cur)
    process->memory_group = std::make_shared<MemoryGroup>(MemoryGroup{{wanted.rlim_cur}});
  limit = wanted;
  enforce_limit(call.host(), signals, process, resource);
  if (resource != RLIMIT_CPU) return;
  // A thread that is parked in a spin has planned with the old limit.
  for (const auto& thread : process->threads) {
    if (thread->state == Thread::State::spinning) call.host().scheduler().wake(*thread);
  }
}

bool may_reach_limits(const Call& call, const Thread& target) {
  if (target.process == call.thread().process) return true;
  const Identity caller = Identity::of(call, call.thread());
  const Identity other = Identity::of(call, target);
  const auto all_are = [](const Ids& ids, id_t id) {
    return ids.real == id && ids.effective == id && ids.saved == id;
  };
  return caller.can(CAP_SYS_RESOURCE) ||
         (all_are(other.user, caller.user.real) && all_are(other.group, caller.group.real));
}

}  // namespace

Outcome getrlimit(Call& call) {
  call.memory().write(call.pointer<rlimit>(1), call.process().limits[resource_in(call, 0)]);
  return Outcome::answer(0);
}

Outcome setrlimit(Call& call, Signals& signals) {
  set_limit(call, signals, call.thread().process, resource_in(call, 0), call.read<rlimit>(1));
  return Outcome::answer(0);
}

Outcome prlimit(Call& call, Signals& signals, ProcessTable& processes) {
  const auto wanted = call.word(2) ? std::optional(call.read<rlimit>(2)) : std::nullopt;
  const Thread& target = thread_named(call, processes, call.integer(0));
  if (!may_reach_limits(call, target)) return Outcome::fail(EPERM);
  const rlimit old = target.process->limits[resource_in(call, 1)];
  if (wanted) set_limit(call, signals, target.process, call.integer(1), *wanted);
  call.memory().write_if_asked(call.pointer<rlimit>(3), old);
  return Outcome::answer(0);
}

}  // namespace vgrid::calls
