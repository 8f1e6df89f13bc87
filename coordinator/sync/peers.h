// How a worker reaches the other workers of its run. cluster/ does that with MPI, and unit tests have a fake.
#pragma once

#include <functional>
#include <string>

namespace vgrid {

class Peers {
 public:
  /// Messages keep their order between two workers on one channel.
  enum class Channel { reduction, events };
  /// Is called during a wait. Returns whether it found something to do.
  using Meanwhile = std::function<bool()>;

  virtual ~Peers() = default;
  virtual void send(std::size_t worker, Channel channel, std::string bytes) = 0;
  virtual std::string receive(std::size_t worker, Channel channel, const Meanwhile& meanwhile) = 0;
  /// Returns once all that was sent is on its way.
  virtual void end_exchange() = 0;
};

}  // namespace vgrid
