#include "interpose/fs/fifos.h"

#include <fcntl.h>

#include <algorithm>

#include "core/errors.h"

namespace vgrid {

Fifos::Opener::Opener(Fifos& fifos, const InodeKey& fifo, int flags, std::function<void()> wake)
    : fifos_(fifos),
      fifo_(fifo),
      flags_(flags & (O_ACCMODE | O_NONBLOCK | O_APPEND)),
      wake_(std::move(wake)),
      place_(fifos.openers_.insert(fifos.openers_.end(), this)) {}

void Fifos::Opener::meet(int path) {
  const auto waits = [this](const Opener* other) { return other->fifo_ == fifo_ && !other->opened; };
  const auto is_other_side = [&](const Opener* other) {
    return waits(other) && (other->flags_ & O_ACCMODE) != (flags_ & O_ACCMODE);
  };
  if (opened || std::ranges::none_of(fifos_.openers_, is_other_side)) return;
  const auto open_with = [name = "/proc/self/fd/" + std::to_string(path)](int flags) {
    return Fd(checked(open(name.c_str(), flags | O_CLOEXEC), "open a guest's FIFO"));
  };
  // While this is open, neither side's open blocks.
  const Fd both_sides = open_with(O_RDWR);
  for (Opener* opener : fifos_.openers_) {
    if (!waits(opener)) continue;
    opener->opened = open_with(opener->flags_);
    opener->wake_();
  }
}

}  // namespace vgrid
