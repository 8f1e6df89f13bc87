// The processes of one job or service on a host, taken together.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "core/ids.h"
#include "core/thread_report.h"
#include "core/uncertainty.h"
#include "interpose/task/activity.h"

namespace vgrid {

/// What some processes have used.
struct Account : Usage {
  std::optional<Activity> activity;
};

/// The processes that descend from one start of a job or service.
struct ProcessTree : Account {
  InstanceId instance{};
  bool is_service = false;
  bool limits_rss = false;
  /// It only checks on a service, and is left out of the records.
  bool is_unaccounted = false;
  std::function<void(int wait_status)> first_exited;
  std::function<void(int wait_status)> last_exited;
  /// A service's processes that work for jobs are counted here instead.
  std::map<InstanceId, Account> for_jobs;
  /// When its job's timeout is reached.
  Instant deadline = kNever;
  int alive = 0;
  /// The last of its processes to crash, among the first few.
  std::optional<ThreadReport> crash;
  int crashes = 0;
};

/// Which processes of a process tree a signal is for.
enum class Whom { all, first };

}  // namespace vgrid
