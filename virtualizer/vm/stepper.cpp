#include "virtualizer/vm/stepper.h"

#include <poll.h>
#include <sys/socket.h>

#include <cmath>

#include "core/bytes.h"
#include "core/errors.h"
#include "core/interrupt.h"
#include "virtualizer/vm/frame_socket.h"

namespace vgrid::vm {
namespace {

constexpr Duration kQuantum = 100us;
constexpr Duration kBootQuantum = 100ms;
/// Linux times its timers in loops of `pause`, each of which costs QEMU a microsecond. With slow instructions
/// these loops have few rounds.
constexpr int kBootShift = 5;
/// The switch's sockets hold only some dozens of frames.
constexpr std::uint32_t kMostFramesInStep = 16;

/// In real time. It is long, as the machine may be overloaded.
void await_input(const Fd& socket, const char* failure) {
  constexpr Duration kNap = 100ms;
  pollfd input{socket.get(), POLLIN, 0};
  for (Duration waited{}; poll(&input, 1, kNap / 1ms) <= 0; waited += kNap) {
    throw_if_interrupted();
    if (waited > 60s) throw MachineError(failure);
  }
}

StepReport await_report(const Fd& steps) {
  await_input(steps, "QEMU does not answer");
  StepReport report{};
  if (recv(steps.get(), &report, sizeof report, 0) != sizeof report) throw Stopped();
  return report;
}

}  // namespace

Stepper::Stepper(Lines lines, EventQueue& events, Owner owner)
    : Driver(std::move(lines)), events_(events), timer_(events, owner), report_(await_report(lines_.steps)) {}

void Stepper::give_frame(std::string frame) {
  frames_.push_back(std::move(frame));
  plan_step();
}

void Stepper::give_bytes(std::string_view bytes) {
  bytes_.append(bytes);
  plan_step();
}

void Stepper::plan_step() {
  if (origin_ && !in_step_ && timer_.time() > events_.now())
    timer_.set(events_.now(), [this] { begin_step(); });
}

void Stepper::set_rate(double rate) {
  shift_ = std::ilogb(1 / rate);
  stretch_ = std::ldexp(1 / rate, -shift_);
}

void Stepper::join() {
  origin_ = events_.now() - Duration(report_.now);
  plan_step();
}

std::string Stepper::run_aside() {
  take_step(has_input() ? report_.now : report_.wake, origin_ ? kQuantum : kBootQuantum,
            origin_ ? 0 : kBootShift);
  return std::exchange(output_, {}).bytes;
}

void Stepper::begin_step() {
  in_step_ = true;
  try {
    take_step((events_.now() - *origin_).count(), scaled(kQuantum, 1 / stretch_), shift_);
  } catch (const Stopped&) {
    on_stopped();
    return;
  }
  const Duration stall = scaled(Duration(report_.busy), stretch_ - 1);
  timer_.set(*origin_ + Duration(report_.now) + stall, [this] { end_step(); });
}

void Stepper::end_step() {
  on_output(std::exchange(output_, {}));
  in_step_ = false;
  timer_.set(has_input() ? events_.now() : *origin_ + Duration(report_.wake), [this] { begin_step(); });
}

// Virtual time stands still while a frame is inside the switch, which forwards in real time.
void Stepper::take_step(std::int64_t from, Duration length, int shift) {
  StepOrder order{from, from + length.count(), shift, 0};
  for (; !frames_.empty() && order.frames < kMostFramesInStep; frames_.pop_front())
    order.frames += send_frame(lines_.frames, frames_.front());
  const std::string packet = std::string(bytes_of(order)).append(bytes_, 0, kMostBytesInOrder);
  bytes_.erase(0, kMostBytesInOrder);
  if (send_message(lines_.steps.get(), packet) < 0) throw Stopped();

  report_ = await_report(lines_.steps);
  for (std::uint64_t missing = report_.frames; missing > 0;) {
    if (auto frame = take_frame(lines_.frames)) {
      output_.frames.push_back(std::move(*frame));
      --missing;
    } else {
      await_input(lines_.frames, "Open vSwitch has lost a frame of a virtual machine");
    }
  }
  output_.bytes += take_bytes();
}

}  // namespace vgrid::vm
