// How a worker reaches the other workers of its run. cluster/ does that with MPI, and unit tests have a fake.
#pragma once

#include <string>
#include <vector>

namespace vgrid {

class Peers {
 public:
  virtual ~Peers() = default;
  /// Gives each worker its message, and returns theirs. A worker's own place is empty both ways.
  virtual std::vector<std::string> exchange(std::vector<std::string> messages) = 0;
};

}  // namespace vgrid
