// A thread's scheduling policy and priority, with Linux's rules for changing and inheriting them.
#pragma once

#include <sched.h>

#include <cstdint>

namespace vgrid {

struct Priority {
  static constexpr int kLeastNice = -20;
  static constexpr int kMostNice = 19;
  static constexpr int kHighestRealTime = 99;

  /// The soft RLIMIT_NICE and RLIMIT_RTPRIO of the thread that is to change.
  struct Limits {
    std::uint64_t nice = 0;
    std::uint64_t real_time = 0;

    bool allow_nice(int wanted) const { return static_cast<std::uint64_t>(20 - wanted) <= nice; }
  };

  int policy = SCHED_OTHER;
  /// Kept under a real-time policy too, where it has no effect.
  int nice = 0;
  /// From 1 to 99 under SCHED_FIFO and SCHED_RR, and otherwise 0.
  int real_time = 0;
  bool resets_on_fork = false;

  bool is_real_time() const { return policy == SCHED_FIFO || policy == SCHED_RR; }
  bool is_valid() const;
  /// The kernel's: 1024 at nice 0.
  int weight() const;
  /// What a new thread or process starts with.
  Priority inherited() const;
  /// Whether its owner may make this change without CAP_SYS_NICE.
  bool may_become(const Priority& wanted, const Limits& limits) const;
};

}  // namespace vgrid
