// Closing and locking descriptors.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/syscall.h>

#include "interpose/calls/blocking.h"
#include "interpose/calls/handlers.h"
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
  if (command == F_SETLKW || command == F_OFD_SETLKW) return take_lock();
  if (command == F_SETLK || command == F_OFD_SETLK) call.host().scheduler.locks_may_be_free();
  if (command == F_SETOWN || command == F_SETOWN_EX || command == F_NOTIFY ||
      (command == F_SETFL && (call.word(2) & O_ASYNC))) {
    call.host().signals.stir_always(call.thread().process);
  }
  return Outcome::pass();
}

Outcome flock(Call&) { return take_lock(); }

}  // namespace vgrid::calls
