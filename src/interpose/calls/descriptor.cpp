// Closing and locking descriptors.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "interpose/calls/blocking.h"
#include "interpose/calls/handlers.h"
#include "interpose/calls/other_threads.h"
#include "interpose/guest_host.h"
#include "interpose/sockets/stream_socket.h"

namespace vgrid::calls {
namespace {

Outcome close_lingering(Call& call, const std::shared_ptr<StreamSocket>& socket) {
  call.end_after(socket->linger_time());
  return Outcome::attempt([socket](Call& closed, long result) {
    const bool waits = socket->is_lingering() && !closed.expired() && !closed.signalled();
    return waits ? Outcome::hold({.also = Wait::Also::activity}) : Outcome::answer(result);
  });
}

// Taking a lock can also weaken one that the process holds.
Outcome take_lock() {
  return keep_attempting({.when = Wait::Also::unlock,
                          .ended = [](Call& call, long) { call.host().scheduler.locks_may_be_free(); }});
}

// The kernel has found the request valid.
FileLock requested_lock(Call& call) {
  const GuestFile& file = call.file(call.integer(0));
  const auto request = call.read<struct flock>(2);
  const off_t origin = request.l_whence == SEEK_CUR   ? lseek(file.fd(), 0, SEEK_CUR)
                       : request.l_whence == SEEK_END ? file.status().st_size
                                                      : 0;
  const off_t start = origin + request.l_start;
  const off_t last = request.l_len == 0 ? INT64_MAX : start + std::max<off_t>(request.l_len, 0) - 1;
  return {InodeKey::of(file.status()), start + std::min<off_t>(request.l_len, 0), last,
          request.l_type == F_WRLCK};
}

Outcome take_posix_lock() {
  return Outcome::attempt([retry = take_lock().sequel](Call& call, long result) {
    Outcome outcome = retry(call, result);
    if (outcome.kind != Outcome::Kind::wait) call.drop_state();
    if (outcome.kind != Outcome::Kind::wait || call.has_state()) return outcome;
    LockWaits& waits = call.host().worker.lock_waits;
    const FileLock wanted = requested_lock(call);
    if (waits.would_deadlock(call.process().pid, wanted)) return Outcome::fail(EDEADLK);
    call.state<std::shared_ptr<void>>(waits.add(call.process().pid, wanted));
    return outcome;
  });
}

// The signals may go to another process, or to a group.
void expect_signals_for_owner(const Call& call, int command) {
  pid_t owner = call.integer(2);
  if (command == F_SETOWN_EX) {
    const auto named = call.read<f_owner_ex>(2);
    owner = named.type == F_OWNER_PGRP ? -named.pid : named.pid;
  }
  if (owner == INT_MIN) return;
  for (const Thread* thread :
       owner < 0 ? threads_of_group(call, -owner) : std::vector{&thread_named(call, owner)})
    call.host().signals.stir_always(thread->process);
}

}  // namespace

// Closing is intercepted so that whoever is at the other end learns of it at the right time.
Outcome close(Call& call) {
  GuestHost& host = call.host();
  host.scheduler.locks_may_be_free();
  host.scheduler.descriptors_changed(call.process());
  call.process().allowance = {};
  // Closing a terminal's master hangs its session up.
  if (host.uses_terminals) {
    const GuestFile* file = call.find_file(call.integer(call.number() == SYS_close ? 0 : 1));
    if (call.number() == SYS_close_range || (file && file->is_device())) host.signals.stir_all();
  }
  if (call.number() != SYS_close || !host.sockets.may_linger) return Outcome::pass();
  const auto socket = std::dynamic_pointer_cast<StreamSocket>(call.file(call.integer(0)).stand_in);
  return socket && socket->linger_time() ? close_lingering(call, socket) : Outcome::pass();
}

Outcome fcntl(Call& call) {
  const int command = call.integer(1);
  if (command == F_SETLKW) return take_posix_lock();
  if (command == F_OFD_SETLKW) return take_lock();
  if (command == F_SETLK || command == F_OFD_SETLK) call.host().scheduler.locks_may_be_free();
  if (command == F_SETOWN || command == F_SETOWN_EX) expect_signals_for_owner(call, command);
  if (command == F_NOTIFY || command == F_SETLEASE || (command == F_SETFL && (call.word(2) & O_ASYNC))) {
    call.host().signals.stir_always(call.thread().process);
  }
  return Outcome::pass();
}

Outcome flock(Call&) { return take_lock(); }

}  // namespace vgrid::calls
