#include "interpose/fs/inodes.h"

#include <ctime>

namespace vgrid {
namespace {

// The clock that the kernel stamps files with.
Duration real_date() noexcept {
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec);
}

// This is read before main, and so before the results folder and the hosts' layers are made.
const Duration real_start = real_date();

}  // namespace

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

bool Inodes::is_real_stamp(Duration stamp) { return stamp >= real_start && stamp <= real_date() + 1s; }

InodeKey InodeNumbers::of(const InodeKey& real, std::uint64_t generation) {
  return {devices_.try_emplace(real.device, devices_.size() + 1).first->second,
          numbers_.try_emplace({real, generation}, numbers_.size() + 2).first->second};
}

}  // namespace vgrid
