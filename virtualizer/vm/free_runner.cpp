#include "virtualizer/vm/free_runner.h"

#include <sys/socket.h>

#include <thread>

#include "virtualizer/vm/frame_socket.h"

namespace vgrid::vm {
namespace {

/// To pause and resume a guest takes libvirt up to half of this.
constexpr Duration kLongestLead = 20ms;

}  // namespace

void FreeRunner::give_frame(std::string frame) { send_frame(lines_.frames, frame); }

void FreeRunner::give_bytes(std::string_view bytes) {
  unsent_.append(bytes);
  push_bytes();
}

void FreeRunner::push_bytes() {
  if (!unsent_.empty())
    unsent_.erase(0, std::max(send_message(lines_.agent.get(), unsent_, {}, MSG_DONTWAIT), 0L));
}

void FreeRunner::pause() {
  counted_ = guest_time();
  running_since_.reset();
  brake_.pause();
}

void FreeRunner::resume() {
  if (running_since_) return;
  brake_.resume();
  running_since_ = RealClock::now();
}

std::string FreeRunner::run_aside() {
  resume();
  push_bytes();
  std::this_thread::sleep_for(1ms);
  while (take_frame(lines_.frames)) {
  }
  return take_bytes();
}

// The guest is paused until its first event, as other guests may still have to boot.
void FreeRunner::join() {
  pause();
  counted_ = joined_ = events_.now();
  timer_.set(events_.now(), [this] { look(); });
}

void FreeRunner::note_clock(Duration since_join) {
  counted_ += std::max(joined_ + since_join - guest_time(), 0ns);
}

void FreeRunner::look() {
  const Duration lead = guest_time() - events_.now();
  if (lead <= 0s) {
    resume();
    std::this_thread::sleep_for(-lead);
  } else if (lead > kLongestLead && running_since_) {
    pause();
    brake_.held_back();
  }
  push_bytes();
  Output output;
  while (auto frame = take_frame(lines_.frames)) output.frames.push_back(std::move(*frame));
  try {
    output.bytes = take_bytes();
  } catch (const Stopped&) {
    on_stopped();
    return;
  }
  timer_.set(events_.now() + kLookInterval, [this] { look(); });
  on_output(output);
}

}  // namespace vgrid::vm
