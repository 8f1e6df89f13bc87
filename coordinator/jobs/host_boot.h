// Whether a host is up, and which of its services are still to start after a reboot. They start in the order
// of their first start, and then come those whose time came while the host was down.
#pragma once

#include <algorithm>
#include <deque>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "core/ids.h"

namespace vgrid {

class HostBoot {
 public:
  bool is_down() const { return is_down_; }
  bool is_booting() const { return !booting_.empty(); }
  /// The instances that have run on the host, in the order of their first start.
  const std::vector<InstanceId>& started() const { return started_; }
  void note_first_start(InstanceId id) { started_.push_back(id); }

  /// For a service whose time has come. Returns true if it must wait for the host.
  bool defer(InstanceId service) {
    if (!is_down_ && !is_booting()) return false;
    deferred_.push_back(service);
    if (!is_down_) booting_.push_back(service);
    return true;
  }

  // These two return false if the host is in that state already.
  bool crash() {
    booting_.clear();
    return !std::exchange(is_down_, true);
  }
  bool reboot(const std::function<bool(InstanceId)>& is_service) {
    if (!std::exchange(is_down_, false)) return false;
    std::ranges::copy_if(started_, std::back_inserter(booting_), is_service);
    booting_.insert(booting_.end(), deferred_.begin(), deferred_.end());
    return true;
  }

  /// The next service to start, unless it `waits_for` one that has run before.
  std::optional<InstanceId> take_next(
      const std::function<bool(InstanceId next, InstanceId other)>& waits_for) {
    if (!is_booting()) return std::nullopt;
    const InstanceId next = booting_.front();
    if (std::ranges::any_of(started_, [&](InstanceId other) { return waits_for(next, other); }))
      return std::nullopt;
    booting_.pop_front();
    std::erase(deferred_, next);
    return next;
  }

 private:
  bool is_down_ = false;
  std::vector<InstanceId> started_;
  std::vector<InstanceId> deferred_;
  std::deque<InstanceId> booting_;
};

}  // namespace vgrid
