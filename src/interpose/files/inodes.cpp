#include "interpose/files/inodes.h"

#include "interpose/time_formats.h"

namespace vgrid {

InodeFacts Inodes::find(const InodeKey& key) const {
  const auto found = facts_.find(key);
  return found == facts_.end() ? InodeFacts{} : found->second;
}

void Inodes::created(const InodeKey& key, Duration date, uid_t user, gid_t group) {
  facts_[key] = {date, date, date, date, user, group, ++generations_};
}

void Inodes::modified(const InodeKey& key, Duration date) {
  InodeFacts& facts = facts_[key];
  facts.modified = facts.changed = date;
}

// The clock that the kernel stamps files with.
Duration Inodes::real_date() {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return to_duration(now);
}

bool Inodes::is_real_stamp(Duration stamp) const { return stamp >= real_start_ && stamp <= real_date() + 1s; }

InodeKey InodeNumbers::of(const InodeKey& real, std::uint64_t generation) {
  return {devices_.try_emplace(real.device, devices_.size() + 1).first->second,
          numbers_.try_emplace({real, generation}, numbers_.size() + 2).first->second};
}

}  // namespace vgrid
