// Locking memory. The kernel holds a guest's root to RLIMIT_MEMLOCK, as it is not the machine's root. No host
// swaps, so what the kernel refuses it for that reason succeeds all the same.
#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "interpose/syscalls/handlers.h"
#include "interpose/syscalls/other_threads.h"
#include "interpose/task/blocking.h"
#include "interpose/task/thread.h"
#include "interpose/trace/injection.h"
#include "interpose/trace/mappings.h"

namespace vgrid::calls {
namespace {

bool may_lock_any(const Call& call) { return Identity::of(call, call.thread()).can(CAP_IPC_LOCK); }

bool is_mapped(const Call& call, std::uint64_t start, std::uint64_t size) {
  const Mappings mappings(call.thread().tracee.tid());
  for (std::uint64_t at = start; at - start < size; at = mappings.find(at)->end) {
    if (!mappings.find(at)) return false;
  }
  return true;
}

}  // namespace

Outcome mlock(Call& call) {
  if (!may_lock_any(call)) return Outcome::pass();
  return with_result([](Call& done, long result) {
    const bool may_be_limit = result == -ENOMEM || result == -EPERM;
    return may_be_limit && is_mapped(done, done.word(0), done.word(1)) ? 0 : result;
  });
}

// With MCL_FUTURE, the kernel would refuse later mappings instead.
Outcome mlockall(Call& call) {
  const int flags = call.integer(0);
  const bool is_valid =
      (flags & (MCL_CURRENT | MCL_FUTURE)) && (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)) == 0;
  return is_valid && may_lock_any(call) ? Outcome::answer(0) : Outcome::pass();
}

Outcome map_locked(Call& call, SeccompListener& listener, TraceeWaiter& waiter) {
  if (!may_lock_any(call)) return Outcome::pass();
  return with_result([&listener, &waiter](Call& done, long result) {
    if (result != -EAGAIN && result != -EPERM) return result;
    auto arguments = done.request().arguments;
    arguments[3] = (arguments[3] & ~MAP_LOCKED) | MAP_POPULATE;
    return inject_call(done.thread().tracee, listener, waiter, SYS_mmap, arguments).value_or(result);
  });
}

}  // namespace vgrid::calls
