#include "interpose/busywait/sync_policy.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace vgrid::busywait {
namespace {

// A site's credit counts the useless stops that it may still make.
constexpr int kFirstCredit = 48;
constexpr int kMostCredit = 512;

}  // namespace

void SyncPolicy::Path::note_needed(std::span<const std::uint64_t> needed) {
  constexpr int kRunsOfAGeneration = 6;
  const auto add_to = [&](std::vector<std::uint64_t>& known) {
    if (std::ranges::includes(known, needed)) return;
    std::vector<std::uint64_t> both;
    std::ranges::set_union(known, needed, std::back_inserter(both));
    known = std::move(both);
  };
  add_to(blocks);
  add_to(recent_blocks);
  if (++runs % kRunsOfAGeneration == 0) blocks = std::exchange(recent_blocks, {});
}

void SyncPolicy::forget_paths_if_many() {
  constexpr std::size_t kMostPaths = 16384;
  if (paths_.size() > kMostPaths) paths_.clear();
}

bool SyncPolicy::admit(std::uint64_t address) {
  Site& found = site(address);
  if (found.hold_off > 0) {
    --found.hold_off;
    return false;
  }
  found.credit = std::max(found.credit, kFirstCredit);
  return true;
}

void SyncPolicy::note_use(std::uint64_t address, std::uint64_t word, pid_t thread) {
  Site& used = site(address);
  used.is_contended = used.is_contended || (used.last_use.first == word && used.last_use.second != thread);
  used.last_use = {word, thread};
}

bool SyncPolicy::note_stop(std::uint64_t address, Stop stop) {
  constexpr std::array kGains{32, 1, -1, -8, -kMostCredit};
  constexpr int kLongestHoldOff = 64;
  Site& stopped = site(address);
  stopped.credit = std::min(stopped.credit + kGains.at(static_cast<std::size_t>(stop)), kMostCredit);
  if (stopped.credit > 0) return true;
  stopped.hold_off =
      stop == Stop::impossible ? INT32_MAX : std::min(stopped.times_removed++, kLongestHoldOff);
  if (stopped.is_contended && !stopped.is_loop) note_unordered_atomics();
  return false;
}

Duration SyncPolicy::least_slice() const {
  constexpr int kReleasesPerDoubling = 4;
  // A poll between stretches of work is never seen, and can be off by a slice.
  constexpr int kMostDoublings = 3;
  if (has_unordered_atomics_) return 100us;
  return 100us * (1 << std::min(exact_releases_ / kReleasesPerDoubling, kMostDoublings));
}

bool SyncPolicy::note_wait_not_needed() {
  constexpr unsigned kLongestPause = 512;
  constexpr int kWatchesAhead = 6;
  if (!std::has_single_bit(++waits_not_needed_) && waits_not_needed_ % kLongestPause != 0) return false;
  approaching_ = kWatchesAhead;
  return true;
}

// A write by the kernel sets off no watchpoint, so watching can fail for ever.
bool SyncPolicy::wants_watch(std::uint64_t address) const {
  constexpr int kMostTries = 32;
  const auto found = readers_.find(address);
  return found != readers_.end() && found->second > 0 && found->second <= kMostTries;
}

}  // namespace vgrid::busywait
