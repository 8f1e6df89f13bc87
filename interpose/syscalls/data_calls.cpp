#include "interpose/syscalls/data_calls.h"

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
