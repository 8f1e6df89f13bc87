#include "interpose/task/blocking.h"

#include <poll.h>
#include <sys/socket.h>

#include "interpose/trace/time_formats.h"

namespace vgrid {

Outcome wait_for_file(Call& call, const GuestFile& file, short events, int flags, int would_block) {
  const auto or_progress = [&](const Outcome& outcome) {
    return call.progress > 0 ? Outcome::answer(static_cast<long>(call.progress)) : outcome;
  };
  if ((flags & MSG_DONTWAIT) || !file.blocks()) return or_progress(Outcome::fail(would_block));
  call.end_after(file.timeout(events & POLLOUT ? SO_SNDTIMEO : SO_RCVTIMEO));
  if (call.expired()) return or_progress(Outcome::fail(would_block));
  // A socket call with a timeout is never restarted.
  const Restart restart = call.deadline() == kNever ? Restart::if_handler_asks : Restart::never;
  if (call.signalled()) return or_progress(Outcome::interrupt(restart));
  // A caller gives no events where the descriptor is ready, but has too little, and poll would not show that
  // more has come. The call is then tried again after any activity on the host.
  return Outcome::wait(events ? Wait{{{&file, events}}} : Wait{.also = Wait::Also::activity});
}

Outcome keep_trying(Retry retry) {
  return Outcome::nonblocking_try([retry = std::move(retry)](Call& call, long result) {
    // With a signal pending, the kernel's own result stands: it knows how each call restarts.
    if (was_interrupted(result) && !call.signalled()) {
      if (!call.expired()) {
        Wait wait{.also = retry.when};
        if (const GuestFile* file = retry.events ? call.find_file(retry.file) : nullptr)
          wait.files = {{file, retry.events}};
        return Outcome::wait(std::move(wait));
      }
      result = retry.timed_out;
    }
    if (retry.ended) retry.ended(call, result);
    return Outcome::answer(result);
  });
}

Outcome afterwards(std::function<void(Call&, long)> succeeded) {
  Outcome outcome = keep_trying({.ended = [succeeded = std::move(succeeded)](Call& call, long result) {
    if (result >= 0) succeeded(call, result);
  }});
  outcome.cannot_block = true;
  return outcome;
}

Outcome with_result(std::function<long(Call&, long)> correct) {
  Outcome outcome = Outcome::nonblocking_try([correct = std::move(correct)](Call& call, long result) {
    return Outcome::answer(correct(call, result));
  });
  outcome.cannot_block = true;
  return outcome;
}

std::optional<Duration> read_timeout(const Call& call, std::size_t index) {
  return call.word(index) ? std::optional(to_duration(call.read<timespec>(index))) : std::nullopt;
}

void read_mask(Call& call, GuestPtr<SignalSet> mask, std::size_t size) {
  if (!mask) return;
  if (size != sizeof(SignalSet)) throw CallError{EINVAL};
  call.mask = call.memory().read(mask) & ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
}

}  // namespace vgrid
