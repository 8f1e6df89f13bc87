// Writes to /grid/event, by which `vgrid-event` hands an event to the worker.
#include <unistd.h>

#include "core/errors.h"
#include "interpose/net/message_socket.h"
#include "interpose/syscalls/data_calls.h"
#include "interpose/task/thread.h"

namespace vgrid {
namespace {

Outcome refuse_event(Call& call, const std::string& reason) {
  constexpr int kDescriptorForErrors = 3;
  if (const GuestFile* errors = call.find_file(kDescriptorForErrors)) {
    const std::string line = (reason.starts_with("vgrid-event") ? "" : "vgrid-event: ") + reason + "\n";
    const WithoutBlocking guard(*errors);
    if (::write(errors->fd(), line.data(), line.size()) < 0) return Outcome::fail(errno);
  }
  return Outcome::fail(EINVAL);
}

}  // namespace

bool is_event_file(const GuestFile& file) {
  return file.status().st_size == 0 && file.link() == "/grid/event";
}

// The write returns once the event has been applied, so what the guest does next finds it so.
Outcome write_event(Call& call, const Transfer& transfer) {
  constexpr std::size_t kLongestEvent = 1 << 16;
  std::string& text = call.process().unfinished_event;
  if (!call.has_state()) {
    text += gathered(call, transfer);
    if (text.size() <= kLongestEvent && text.back() != '\0')
      return Outcome::answer(static_cast<long>(transfer.size));
    std::string event = std::exchange(text, {});
    if (event.size() > kLongestEvent) return refuse_event(call, "an event can have at most 64 KiB");
    event.pop_back();
    try {
      call.state<Instant>(call.host().worker.submit_event(call.host().facts().id, event) + 1ns);
    } catch (const InputError& error) {
      return refuse_event(call, error.what());
    }
  }
  const Instant applied = call.state<Instant>();
  return call.now() < applied ? Outcome::wait({.again_at = applied})
                              : Outcome::answer(static_cast<long>(transfer.size));
}

}  // namespace vgrid
