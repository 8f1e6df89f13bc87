#include "interpose/task/deferred_effects.h"

#include <algorithm>
#include <utility>

namespace vgrid {

void DeferredEffects::start(HostModel& model, const CoreClaim& claim, std::vector<Effect> effects) {
  flush();
  effects_ = std::move(effects);
  std::ranges::reverse(effects_);
  claim_ = claim;
  await_next(model, 0s);
}

void DeferredEffects::await_next(HostModel& model, Duration done) {
  until_next_.reset();
  if (effects_.empty()) return;
  const Duration time = std::max(effects_.back().time, done);
  // An effect can kill the thread, so it comes last.
  until_next_ = model.mark(claim_, time - done, [this, &model, time] {
    const auto apply = std::move(effects_.back().apply);
    effects_.pop_back();
    await_next(model, time);
    apply();
  });
}

void DeferredEffects::set_claim(const CoreClaim& claim) {
  claim_ = claim;
  if (until_next_) until_next_->set_claim(claim);
}

void DeferredEffects::flush() {
  until_next_.reset();
  const std::vector<Effect> left = std::exchange(effects_, {});
  std::for_each(left.rbegin(), left.rend(), [](const Effect& effect) { effect.apply(); });
}

}  // namespace vgrid
