// Drives a guest whose clock counts instructions, in steps that end after a quantum or as soon as it is idle.
//
// A step is taken ahead of virtual time. What it puts out appears at its end, and what arrives meanwhile
// waits for that end, like an interrupt that is held back. An idle guest takes input at once, and costs
// nothing.
#pragma once

#include <deque>

#include "core/event_queue.h"
#include "virtualizer/vm/driver.h"
#include "virtualizer/vm/step_protocol.h"

namespace vgrid::vm {

class Stepper : public Driver {
 public:
  Stepper(Lines lines, EventQueue& events, Owner owner);

  void give_frame(std::string frame) override;
  void give_bytes(std::string_view bytes) override;
  std::string run_aside() override;
  Duration age() const override { return Duration(report_.now); }
  void join() override;
  void set_rate(double rate) override;

 private:
  void plan_step();
  void begin_step();
  void end_step();
  /// Adds to `output_`.
  void take_step(std::int64_t from, Duration length, int shift);
  bool has_input() const { return !frames_.empty() || !bytes_.empty(); }

  EventQueue& events_;
  Timer timer_;
  std::deque<std::string> frames_;
  std::string bytes_;
  StepReport report_{};
  Output output_;
  /// The virtual time at which QEMU's clock read zero, once the guest has joined.
  std::optional<Instant> origin_;
  bool in_step_ = false;
  // QEMU takes a power of two for an instruction. The rest is made up by a stall after each step.
  int shift_ = 0;
  double stretch_ = 1;
};

}  // namespace vgrid::vm
