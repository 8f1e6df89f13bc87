// Mapping memory, where that is not just the kernel's business.
#include <sys/mman.h>
#include <sys/syscall.h>

#include "interpose/net/packet_socket.h"
#include "interpose/syscalls/data_calls.h"
#include "interpose/syscalls/disk_calls.h"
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

/// Also calls `note` with the call's result.
Outcome noting(Outcome outcome, std::function<void(Call&, long)> note) {
  if (outcome.kind == Outcome::Kind::pass) outcome = afterwards([](Call&, long) {});
  if (!outcome.continuation) return outcome;
  outcome.continuation = [rest = std::move(outcome.continuation), note = std::move(note)](Call& call,
                                                                                          long result) {
    note(call, result);
    return rest(call, result);
  };
  return outcome;
}

Outcome noting_shared_mapping(Outcome outcome) {
  return noting(std::move(outcome),
                [](Call& call, long) { call.process().sync_points->note_shared_mapping(); });
}

}  // namespace

Outcome mmap(Call& call, HostFiles& files, SeccompListener& listener, TraceeWaiter& waiter) {
  const GuestFile* file = call.word(3) & MAP_ANONYMOUS ? nullptr : call.find_file(call.integer(4));
  if (const auto* socket = file ? dynamic_cast<PacketSocket*>(file->stand_in.get()) : nullptr)
    return socket->ring() ? map_ring(call, *socket->ring(), listener, waiter) : Outcome::fail(EINVAL);
  if (file)
    note_shared_read(call, files, *file, std::min<std::uint64_t>(call.word(1), file->status().st_size));
  Outcome outcome = call.word(3) & MAP_LOCKED ? map_locked(call, listener, waiter) : Outcome::pass();
  if (file && find_on_disk(call, files, *file, (call.word(3) & MAP_SHARED) && (call.word(2) & PROT_WRITE))) {
    call.process().has_unread_mappings = true;
    outcome = noting(std::move(outcome), [&files](Call& done, long address) {
      const GuestFile& open = done.file(done.integer(4));
      if (address >= 0)
        note_mapping(done.thread(), *files.on_disk->find(open, true), open, address,
                     Pages::of(done.word(5), done.word(1)));
    });
  }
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
