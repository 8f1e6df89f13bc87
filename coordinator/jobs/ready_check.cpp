#include "coordinator/jobs/ready_check.h"

#include <fcntl.h>

#include <csignal>

#include "core/errors.h"
#include "core/subprocess.h"

namespace vgrid {

ReadyCheck::ReadyCheck(Worker& worker, Owner owner, RunningHost& host, const Instance& service, InstanceId id,
                       std::function<void()> passed)
    : worker_(worker),
      host_(host),
      check_(std::make_shared<Task>(*service.task)),
      service_(id),
      rank_(service.rank),
      passed_(std::move(passed)),
      began_(worker.events.now()),
      timer_(worker.events, owner) {
  check_->arguments = check_->ready_check;
  check_->files.clear();
  try_later();
}

ReadyCheck::~ReadyCheck() {
  if (tree_) tree_->first_exited = [](int) {};
}

// The pauses grow, or a service that never gets ready would be tried millions of times before the time limit.
void ReadyCheck::try_later() {
  constexpr Duration kShortestPause = 50ms;
  const Instant now = worker_.events.now();
  timer_.set(now + std::max(kShortestPause, (now - began_) / 20), [this] { try_now(); });
}

void ReadyCheck::try_now() {
  constexpr Duration kPatience = 10s;
  if (worker_.is_stopping) return;
  tree_ = std::make_shared<ProcessTree>();
  tree_->instance = service_;
  tree_->is_service = tree_->is_unaccounted = true;
  tree_->last_exited = [](int) {};
  tree_->first_exited = [this](int wait_status) {
    last_status_ = shell_status(wait_status);
    if (last_status_ != 0) return try_later();
    timer_.cancel();
    passed_();
  };
  timer_.set(later(worker_.events.now(), kPatience), [this] { host_.kill(*tree_, SIGKILL, Whom::all); });
  const auto open_null = [null = host_.outside_path("/dev/null")] {
    return Fd(checked(open(null.c_str(), O_RDWR | O_CLOEXEC), "open /dev/null"));
  };
  host_.launch({.task = *check_,
                .rank = rank_,
                .make_stdio =
                    [open_null, kept = check_] {
                      return std::array{open_null(), open_null(), open_null()};
                    }},
               tree_);
}

}  // namespace vgrid
