// Mapping memory, where that is not just the kernel's business.
#include <sys/mman.h>
#include <sys/syscall.h>

#include "interpose/net/packet_socket.h"
#include "interpose/syscalls/handlers.h"
#include "interpose/task/blocking.h"
#include "interpose/task/thread.h"
#include "interpose/trace/injection.h"

namespace vgrid::calls {
namespace {

// The kernel cannot map a stand-in, so the guest is made to map the ring's file, which it gets for that
// moment.
Outcome map_ring(Call& call, const PacketRing& ring, SeccompListener& listener, TraceeWaiter& waiter) {
  const int number = call.give(ring.file(), true);
  if (number < 0) return Outcome::answer(number);
  return with_result([number, &listener, &waiter](Call& done, long failure) {
    auto arguments = done.request().arguments;
    arguments[3] &= ~MAP_LOCKED;
    arguments[4] = number;
    const auto result = inject_call(done.thread().tracee, listener, waiter, SYS_mmap, arguments);
    if (result) inject_call(done.thread().tracee, listener, waiter, SYS_close, {arguments[4]});
    return result.value_or(failure);
  });
}

Outcome noting_shared_mapping(Outcome outcome) {
  if (outcome.kind == Outcome::Kind::pass) outcome = afterwards([](Call&, long) {});
  if (!outcome.continuation) return outcome;
  outcome.continuation = [rest = std::move(outcome.continuation)](Call& call, long result) {
    call.process().sync_points->note_shared_mapping();
    return rest(call, result);
  };
  return outcome;
}

}  // namespace

Outcome mmap(Call& call, SeccompListener& listener, TraceeWaiter& waiter) {
  const GuestFile* file = call.word(3) & MAP_ANONYMOUS ? nullptr : call.find_file(call.integer(4));
  if (const auto* socket = file ? dynamic_cast<PacketSocket*>(file->stand_in.get()) : nullptr)
    return socket->ring() ? map_ring(call, *socket->ring(), listener, waiter) : Outcome::fail(EINVAL);
  Outcome outcome = call.word(3) & MAP_LOCKED ? map_locked(call, listener, waiter) : Outcome::pass();
  return call.word(3) & MAP_SHARED ? noting_shared_mapping(std::move(outcome)) : outcome;
}

Outcome mremap(Call& call) {
  return call.process().sync_points->has_shared_mapping() ? noting_shared_mapping(Outcome::pass())
                                                          : Outcome::pass();
}

Outcome process_vm_writev(Call& call) {
  call.thread().has_written_to_others = true;
  return Outcome::pass();
}

}  // namespace vgrid::calls
