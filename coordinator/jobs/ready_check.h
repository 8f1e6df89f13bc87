// Runs a service's `ready: {run: ...}` on its host, again and again until that succeeds.
#pragma once

#include "grid/run_report.h"
#include "virtualizer/host/running_host.h"

namespace vgrid {

class ReadyCheck {
 public:
  ReadyCheck(Worker& worker, Owner owner, RunningHost& host, const Instance& service, InstanceId id,
             std::function<void()> passed);
  ReadyCheck(const ReadyCheck&) = delete;
  /// A try that is running goes on, and counts for nothing.
  ~ReadyCheck();

  /// As a shell gives it. Unset until a try has ended.
  std::optional<int> last_status() const { return last_status_; }

 private:
  void try_later();
  void try_now();

  Worker& worker_;
  RunningHost& host_;
  /// A launch that waits for its turn refers to this.
  std::shared_ptr<Task> check_;
  InstanceId service_;
  std::size_t rank_;
  std::function<void()> passed_;
  Instant began_;
  Timer timer_;
  std::shared_ptr<ProcessTree> tree_;
  std::optional<int> last_status_;
};

}  // namespace vgrid
