#include "interpose/syscalls/data_calls.h"

#include <sys/syscall.h>
#include <sys/uio.h>

#include "core/machine.h"
#include "interpose/task/host_context.h"
#include "interpose/task/signals.h"
#include "interpose/task/thread.h"
#include "interpose/trace/time_formats.h"

namespace vgrid {
namespace {

Duration worker_time(const Call& call) {
  return call.host().worker.settings.cpu == CpuMode::measured ? own_cpu_time() : Duration();
}

}  // namespace

Transfer decode_transfer(const Call& call) {
  const int number = call.number();
  if (number == SYS_recvmsg || number == SYS_sendmsg)
    return Transfer::of_message(call, call.pointer<msghdr>(1), call.integer(2));
  const bool with_flags = number == SYS_preadv2 || number == SYS_pwritev2;
  const bool placed_vector = with_flags || number == SYS_preadv || number == SYS_pwritev;
  Transfer transfer = placed_vector || number == SYS_readv || number == SYS_writev
                          ? Transfer::of_vector(call, call.pointer<GuestSpan>(1), call.word(2))
                          : Transfer::of_buffer(call.pointer<char>(1), call.word(2));
  const auto offset = static_cast<off_t>(call.word(3));
  if (number == SYS_pread64 || number == SYS_pwrite64 || (placed_vector && !(with_flags && offset == -1))) {
    if (offset < 0) throw CallError{EINVAL};
    transfer.offset = offset;
  }
  if (with_flags && (call.integer(5) & RWF_NOWAIT)) transfer.flags = MSG_DONTWAIT;
  if (number == SYS_recvfrom || number == SYS_sendto) {
    transfer.flags = call.integer(3);
    transfer.address = {call.pointer<char>(4),
                        number == SYS_sendto ? static_cast<socklen_t>(call.word(5)) : 0};
    if (number == SYS_recvfrom) transfer.address_size = call.pointer<socklen_t>(5);
  }
  return transfer;
}

std::span<char> transfer_buffer(std::size_t wanted) {
  static std::array<char, 65536> buffer;
  return std::span(buffer).first(std::min(wanted, buffer.size()));
}

ChargedToGuest::ChargedToGuest(Call& call, int copies)
    : call_(call), copies_(copies), start_(worker_time(call)) {}

ChargedToGuest::~ChargedToGuest() { call_.work_done_for_it += (worker_time(call_) - start_) / copies_; }

Outcome fail_write(Call& call, Signals& signals, int error, int flags) {
  if (call.progress > 0) return Outcome::answer(static_cast<long>(call.progress));
  if (error == EPIPE && (flags & MSG_NOSIGNAL) == 0) {
    signals.send(call.thread().process, call.thread().tracee.tid(), SIGPIPE);
  }
  return Outcome::fail(error);
}

}  // namespace vgrid
