// Drives a guest whose clock runs in real time. Virtual time waits for it, and it is paused when it is ahead.
#pragma once

#include "core/cycle_counter.h"
#include "core/event_queue.h"
#include "virtualizer/vm/driver.h"

namespace vgrid::vm {

class FreeRunner : public Driver {
 public:
  struct Brake {
    std::function<void()> pause;
    std::function<void()> resume;
    /// The guest has had to be paused, though it had begun to follow virtual time.
    std::function<void()> held_back;
  };

  FreeRunner(Lines lines, EventQueue& events, Owner owner, Brake brake)
      : Driver(std::move(lines)), events_(events), timer_(events, owner), brake_(std::move(brake)) {}

  void give_frame(std::string frame) override;
  void give_bytes(std::string_view bytes) override;
  std::string run_aside() override;
  Duration age() const override { return RealClock::now() - born_; }
  void join() override;
  void note_clock(Duration since_join) override;

 private:
  void look();
  void pause();
  void resume();
  void push_bytes();
  /// Never more than the guest's clock reads. The agent's reports make up the rest.
  Instant guest_time() const {
    return running_since_ ? counted_ + (RealClock::now() - *running_since_) : counted_;
  }

  EventQueue& events_;
  Timer timer_;
  Brake brake_;
  std::string unsent_;
  RealClock::time_point born_ = RealClock::now();
  std::optional<RealClock::time_point> running_since_ = born_;
  Instant counted_{};
  Instant joined_{};
};

}  // namespace vgrid::vm
