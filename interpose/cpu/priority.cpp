#include "interpose/cpu/priority.h"

#include <algorithm>
#include <array>

namespace vgrid {

bool Priority::is_valid() const {
  if (is_real_time()) return real_time >= 1 && real_time <= kHighestRealTime;
  return real_time == 0 && (policy == SCHED_OTHER || policy == SCHED_BATCH || policy == SCHED_IDLE);
}

int Priority::weight() const {
  // Linux's sched_prio_to_weight and WEIGHT_IDLEPRIO.
  static constexpr std::array kByNice{88761, 71755, 56483, 46273, 36291, 29154, 23254, 18705, 14949, 11916,
                                      9548,  7620,  6100,  4904,  3906,  3121,  2501,  1991,  1586,  1277,
                                      1024,  820,   655,   526,   423,   335,   272,   215,   172,   137,
                                      110,   87,    70,    56,    45,    36,    29,    23,    18,    15};
  constexpr int kIdle = 3;
  return policy == SCHED_IDLE ? kIdle : kByNice.at(nice - kLeastNice);
}

Priority Priority::inherited() const {
  if (!resets_on_fork) return *this;
  return is_real_time() ? Priority() : Priority{.policy = policy, .nice = std::max(nice, 0)};
}

bool Priority::may_become(const Priority& wanted, const Limits& limits) const {
  if (wanted.nice < nice && !limits.allow_nice(wanted.nice)) return false;
  if (wanted.is_real_time() && wanted.policy != policy && limits.real_time == 0) return false;
  if (wanted.real_time > real_time && static_cast<std::uint64_t>(wanted.real_time) > limits.real_time)
    return false;
  // Linux treats SCHED_IDLE as a nice value above all others, so to leave it is to lower that value.
  if (policy == SCHED_IDLE && wanted.policy != SCHED_IDLE && !limits.allow_nice(nice)) return false;
  return wanted.resets_on_fork || !resets_on_fork;
}

}  // namespace vgrid
