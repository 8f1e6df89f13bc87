// Closing and locking descriptors.
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/text.h"
#include "interpose/fs/file_arguments.h"
#include "interpose/fs/host_files.h"
#include "interpose/net/host_sockets.h"
#include "interpose/net/stream_socket.h"
#include "interpose/sched/scheduler.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/syscalls/other_threads.h"
#include "interpose/task/blocking.h"
#include "interpose/task/host_context.h"
#include "interpose/task/process_table.h"
#include "interpose/task/signals.h"
#include "interpose/task/thread.h"

namespace vgrid::calls {
namespace {

Outcome close_lingering(Call& call, const std::shared_ptr<StreamSocket>& socket) {
  call.end_after(socket->linger_time());
  return Outcome::nonblocking_try([socket](Call& closed, long result) {
    const bool waits = socket->is_lingering() && !closed.expired() && !closed.signalled();
    return waits ? Outcome::wait_at_exit({.also = Wait::Also::activity}) : Outcome::answer(result);
  });
}

// Hosts have /grid/shared in common, and what is mounted read-only without an overlay, such as /dev/null. No
// other wait for a lock may depend on other hosts: each try is a turn, and which hosts share a worker would
// then show in a record.
bool is_common_to_hosts(const GuestFile& file) {
  struct statfs mount {};
  return is_path_within(file.link(), "/grid/shared") ||
         (fstatfs(file.fd(), &mount) == 0 && (mount.f_flags & ST_RDONLY) &&
          mount.f_type != OVERLAYFS_SUPER_MAGIC);
}

// Which of two workers comes first to a lock depends on the machine.
void note_lock_request(Call& call) {
  Worker& worker = call.host().worker;
  const GuestFile* file = worker.settings.has_peers ? call.find_file(call.integer(0)) : nullptr;
  if (!file || !is_common_to_hosts(*file)) return;
  worker.lock_waiters.has_common_locks = true;
  const bool is_exclusive =
      call.number() == SYS_flock ? call.integer(1) & LOCK_EX : requested_lock(call).is_exclusive;
  if (is_exclusive) worker.recorder.not_repeatable("a lock on a file that several workers have in common");
}

// Taking a lock can also weaken one that the process holds.
Outcome try_lock(Call& call, long result) {
  const auto ended = [](Call& done, long) { done.host().scheduler().locks_may_be_free(); };
  Outcome outcome = keep_trying({.when = Wait::Also::unlock, .ended = ended}).continuation(call, result);
  const GuestFile* file = outcome.kind == Outcome::Kind::wait ? call.find_file(call.integer(0)) : nullptr;
  if (file && is_common_to_hosts(*file)) outcome.waiting.also = Wait::Also::unlock_anywhere;
  return outcome;
}

Outcome take_posix_lock(LockWaits& waits) {
  return Outcome::nonblocking_try([&waits](Call& call, long result) {
    Outcome outcome = try_lock(call, result);
    if (outcome.kind != Outcome::Kind::wait) call.drop_state();
    if (outcome.kind != Outcome::Kind::wait || call.has_state()) return outcome;
    const FileLock wanted = requested_lock(call);
    if (waits.would_deadlock(call.process().pid, wanted)) return Outcome::fail(EDEADLK);
    call.state<std::shared_ptr<void>>(waits.add(call.process().pid, wanted));
    return outcome;
  });
}

// The signals may go to another process, or to a group.
void expect_signals_for_owner(const Call& call, Signals& signals, ProcessTable& processes, int command) {
  pid_t owner = call.integer(2);
  if (command == F_SETOWN_EX) {
    const auto named = call.read<f_owner_ex>(2);
    owner = named.type == F_OWNER_PGRP ? -named.pid : named.pid;
  }
  if (owner == INT_MIN) return;
  for (const Thread* thread : owner < 0 ? threads_of_group(call, processes, -owner)
                                        : std::vector{&thread_named(call, processes, owner)})
    signals.watch_async(thread->process);
}

}  // namespace

// Closing is intercepted so that whoever is at the other end learns of it at the right time.
Outcome close(Call& call, Signals& signals, HostSockets& sockets, Scheduler& scheduler) {
  scheduler.locks_may_be_free();
  scheduler.descriptors_changed(call.process());
  call.process().descriptors = {};
  // Closing a terminal's master hangs its session up.
  if (signals.uses_terminals) {
    const GuestFile* file = call.find_file(call.integer(call.number() == SYS_close ? 0 : 1));
    if (call.number() == SYS_close_range || (file && file->is_device())) signals.mark_all_pending();
  }
  const bool may_linger = call.number() == SYS_close && sockets.may_linger;
  const auto socket =
      may_linger ? std::dynamic_pointer_cast<StreamSocket>(call.file(call.integer(0)).stand_in) : nullptr;
  const unsigned first = call.integer(call.number() == SYS_dup2 || call.number() == SYS_dup3 ? 1 : 0);
  call.host().descriptors.drop(call.process().pid, first,
                               call.number() == SYS_close_range ? call.integer(1) : first);
  return socket && socket->linger_time() ? close_lingering(call, socket) : Outcome::pass();
}

Outcome fcntl(Call& call, HostFiles& files, Signals& signals, ProcessTable& processes) {
  const int command = call.integer(1);
  if (command == F_SETFL) ++call.host().worker.file_settings_changes;
  if (command == F_SETLK || command == F_SETLKW || command == F_OFD_SETLK || command == F_OFD_SETLKW)
    note_lock_request(call);
  if (command == F_SETLKW) return take_posix_lock(files.lock_waits);
  if (command == F_OFD_SETLKW) return Outcome::nonblocking_try(try_lock);
  if (command == F_SETLK || command == F_OFD_SETLK) call.host().scheduler().locks_may_be_free();
  if (command == F_SETOWN || command == F_SETOWN_EX)
    expect_signals_for_owner(call, signals, processes, command);
  // A pipe signals nobody but the owner that F_SETOWN has named.
  const bool asks_for_signals =
      command == F_SETFL && (call.word(2) & O_ASYNC) && !call.file(call.integer(0)).is_pipe();
  if (command == F_NOTIFY || command == F_SETLEASE || asks_for_signals)
    signals.watch_async(call.thread().process);
  return Outcome::pass();
}

Outcome flock(Call& call) {
  note_lock_request(call);
  return Outcome::nonblocking_try(try_lock);
}

}  // namespace vgrid::calls
