// What a thread did in the middle of its last turn, and others must not see before its time.
//
// A turn runs at one instant, and is paid for afterwards. Each effect takes place once the thread has had the
// CPU time that went before it.
#pragma once

#include <vector>

#include "interpose/task/host_model.h"

namespace vgrid {

class DeferredEffects {
 public:
  struct Effect {
    /// On a core of the host, from the start of the turn.
    Duration time;
    std::function<void()> apply;
  };

  /// Call when the thread begins to pay for the turn. The effects keep their order, whatever their times.
  void start(HostModel& model, const CoreClaim& claim, std::vector<Effect> effects);
  void set_claim(const CoreClaim& claim);
  /// Applies those that are left.
  void flush();

 private:
  void await_next(HostModel& model, Duration done);

  /// The next is at the back.
  std::vector<Effect> effects_;
  CoreClaim claim_;
  std::unique_ptr<HostModel::Work> until_next_;
};

}  // namespace vgrid
