// Keeps a virtual machine's clock with virtual time, and passes what goes in and out at the right moments.
#pragma once

#include <functional>

#include "core/fd.h"
#include "core/units.h"

namespace vgrid::vm {

/// How often the worker polls what runs in real time: a free-running guest, or an outside interface.
constexpr Duration kLookInterval = 250us;

/// The sockets to one running QEMU.
struct Lines {
  Fd frames;
  Fd agent;
  /// To the plugin, and so only for a guest that a Stepper drives.
  Fd steps;
};

/// QEMU has gone.
struct Stopped : std::exception {};

class Driver {
 public:
  struct Output {
    std::vector<std::string> frames;
    std::string bytes;
  };

  explicit Driver(Lines lines) : lines_(std::move(lines)) {}
  Driver(const Driver&) = delete;
  virtual ~Driver() = default;

  virtual void give_frame(std::string frame) = 0;
  /// To the agent.
  virtual void give_bytes(std::string_view bytes) = 0;

  /// Lets the guest run a little outside virtual time, and returns what the agent has said. Frames are lost.
  virtual std::string run_aside() = 0;
  /// The guest's own time since it was started, while it runs aside.
  virtual Duration age() const = 0;
  /// From now on the guest's clock follows virtual time.
  virtual void join() = 0;

  /// A share of 10^9 instructions a second.
  virtual void set_rate(double) {}
  /// The agent has reported this much time on the guest's clock since `join`.
  virtual void note_clock(Duration) {}

  std::function<void(const Output&)> on_output;
  /// Called instead if QEMU has gone.
  std::function<void()> on_stopped;

 protected:
  /// All that can be read from the agent's socket now.
  std::string take_bytes() const;

  Lines lines_;
};

}  // namespace vgrid::vm
