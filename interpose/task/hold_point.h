// Where a guest thread stands while it does not have the turn.
//
// Only Turn changes this, as it alone releases threads. The exceptions are `clear` and `leave_listener`.
#pragma once

#include <memory>
#include <variant>

#include "interpose/task/call.h"

namespace vgrid {

class HoldPoint {
 public:
  /// In a ptrace stop between two of its own instructions. This also stands while it runs them.
  struct InOwnCode {};
  /// At the start of a system call, which waits for vgrid's reply to its seccomp notification.
  struct AtCallEntry {
    std::unique_ptr<Call> call;
    const SeccompListener* listener;
    SeccompListener::NotificationId notification;
  };
  /// The kernel is running a non-blocking try of the call, and the thread will stop when that returns.
  struct InTry {
    std::unique_ptr<Call> call;
  };
  /// In a ptrace stop after such a try or `leave_listener`, until `continuation` gives the call's result.
  struct AtCallExit {
    std::unique_ptr<Call> call;
    std::function<Outcome(Call&)> continuation;
  };
  /// In a ptrace stop at an `rdtsc`, which is completed with the time at which the thread goes on.
  struct AtCounterRead {
    Instruction instruction;
  };
  using Point = std::variant<InOwnCode, AtCallEntry, InTry, AtCallExit, AtCounterRead>;

  // Each is null unless the thread stands there.
  const AtCallEntry* at_entry() const { return std::get_if<AtCallEntry>(&point_); }
  const AtCallExit* at_exit() const { return std::get_if<AtCallExit>(&point_); }
  const AtCounterRead* at_counter() const { return std::get_if<AtCounterRead>(&point_); }
  Call* call() const {
    if (const auto* entry = at_entry()) return entry->call.get();
    if (const auto* exit = at_exit()) return exit->call.get();
    const auto* trying = std::get_if<InTry>(&point_);
    return trying ? trying->call.get() : nullptr;
  }

  void move_to(Point point) { point_ = std::move(point); }
  /// Moves to InOwnCode, and returns the call that it was in, if any.
  std::unique_ptr<Call> leave() {
    Point left = std::exchange(point_, InOwnCode());
    if (auto* entry = std::get_if<AtCallEntry>(&left)) return std::move(entry->call);
    if (auto* exit = std::get_if<AtCallExit>(&left)) return std::move(exit->call);
    auto* trying = std::get_if<InTry>(&left);
    return trying ? std::move(trying->call) : nullptr;
  }
  /// For a thread that has died.
  void clear() {
    leave();
    interrupted_call.reset();
  }

  /// A call that was cut short. Unless a signal handler runs, the kernel restarts it, and it then keeps its
  /// deadline and progress.
  std::unique_ptr<Call> interrupted_call;

 private:
  Point point_;
};

}  // namespace vgrid
