#include "coordinator/cluster/rank/messenger.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "core/interrupt.h"

namespace vgrid::cluster {
namespace {

// A waiting rank polls without a pause only for as long as a pause would cost. Then it sleeps for a small
// part of the time that it has waited, and so leaves its core to whoever shares it.
constexpr Duration kLongestSpin = 30us;
constexpr int kWaitPerNap = 16;
constexpr Duration kShortestNap = 10us;
constexpr Duration kLongestNap = 5ms;
constexpr Duration kLongestNapInTransfer = 200us;

constexpr int kMostMissedFromController = kMostMissedHeartbeats + 5;

/// Also ends a guest's turn, and a wait in the kernel.
void interrupt_run() { kill(getpid(), SIGINT); }

void nap(Duration time) {
  // Guests would inherit a lasting change of the timers' slack.
  prctl(PR_SET_TIMERSLACK, 1);
  std::this_thread::sleep_for(time);
  prctl(PR_SET_TIMERSLACK, 0);
}

}  // namespace

Messenger::Messenger(const std::string& socket_name) {
  if (world_.rank() == 0) control_ = ControlSocket::call(socket_name);
  std::thread([this] { send_heartbeats(); }).detach();
}

void Messenger::send_heartbeats() {
  for (;;) {
    std::this_thread::sleep_for(kHeartbeatPeriod);
    const std::lock_guard lock(mutex_);
    send_to_controller(MessageType::heartbeat, {});
    for (int rank = 1; control_ && rank < world_.size(); ++rank)
      world_.send({rank, MessageType::controller_heartbeat});
    poll();
    // The kernel ends the guests with their worker.
    if (!control_ && !shutdown_ && ++missed_heartbeats_ > kMostMissedFromController) _exit(3);
  }
}

void Messenger::send_to_controller(MessageType type, std::string bytes) {
  Message message{0, type, std::move(bytes)};
  if (control_) {
    control_->send(message);
  } else {
    world_.send(std::move(message));
  }
}

void Messenger::tell_controller(MessageType type, std::string bytes) {
  const std::lock_guard lock(mutex_);
  send_to_controller(type, std::move(bytes));
  poll();
}

bool Messenger::poll() {
  bool came = false;
  for (Message& message : world_.poll()) {
    came =
        came || (message.type != MessageType::heartbeat && message.type != MessageType::controller_heartbeat);
    take(std::move(message));
  }
  if (!control_ || RealClock::now() < next_control_poll_) return came;
  next_control_poll_ = RealClock::now() + kLongestNapInTransfer;
  while (auto message = control_->receive()) {
    came = true;
    if (message->rank == 0) {
      take(std::move(*message));
    } else {
      world_.send(std::move(*message));
    }
  }
  if (control_->is_closed() && !shutdown_) {
    for (int rank = 1; rank < world_.size(); ++rank) world_.send({rank, MessageType::shutdown});
    take({0, MessageType::shutdown});
  }
  return came;
}

void Messenger::take(Message message) {
  if (is_for_controller(message.type)) {
    control_.value().send(message);
  } else if (message.type == MessageType::reduction || message.type == MessageType::remote_events) {
    from_ranks_[{message.rank, message.type}].push_back(std::move(message.bytes));
  } else if (message.type == MessageType::controller_heartbeat) {
    missed_heartbeats_ = 0;
  } else if (message.type == MessageType::shutdown || message.type == MessageType::halt) {
    if (message.type == MessageType::shutdown) shutdown_ = std::move(message.bytes);
    interrupt_run();
  } else {
    from_controller_.push_back(std::move(message));
  }
}

void Messenger::wait_until(const std::function<bool()>& holds, const std::function<bool()>& meanwhile) {
  std::unique_lock lock(mutex_);
  for (auto since = RealClock::now();;) {
    if (poll()) since = RealClock::now();
    if (holds()) return;
    const Duration waited = RealClock::now() - since;
    if (waited < kLongestSpin) continue;
    const Duration longest = world_.is_receiving() ? kLongestNapInTransfer : kLongestNap;
    const bool is_free = !world_.is_receiving() && !is_telling_ranks();
    lock.unlock();
    if (!is_free || !meanwhile || !meanwhile()) nap(std::clamp(waited / kWaitPerNap, kShortestNap, longest));
    lock.lock();
  }
}

Message Messenger::await_controller() {
  Message message;
  wait_until([&] {
    if (shutdown_) throw ShutDown();
    if (from_controller_.empty()) return false;
    message = std::move(from_controller_.front());
    from_controller_.pop_front();
    return true;
  });
  return message;
}

void Messenger::tell_rank(Message message) {
  const std::lock_guard lock(mutex_);
  world_.send(std::move(message));
}

std::string Messenger::await_rank(int rank, MessageType type, const std::function<bool()>& meanwhile) {
  std::string bytes;
  const auto has_come = [&] {
    throw_if_interrupted();
    std::deque<std::string>& arrived = from_ranks_[{rank, type}];
    if (arrived.empty()) return false;
    bytes = std::move(arrived.front());
    arrived.pop_front();
    return true;
  };
  wait_until(has_come, meanwhile);
  return bytes;
}

bool Messenger::is_telling_ranks() const {
  return world_.is_sending(MessageType::reduction) || world_.is_sending(MessageType::remote_events);
}

void Messenger::finish_telling_ranks() {
  wait_until([this] {
    throw_if_interrupted();
    return !is_telling_ranks();
  });
}

void Messenger::leave() {
  const auto deadline = RealClock::now() + 1s;
  wait_until([&] { return !world_.is_sending(MessageType::shutdown) || RealClock::now() > deadline; });
  mutex_.lock();
  if (shutdown_ == kInOrder) MpiWorld::finish();
  _exit(0);
}

}  // namespace vgrid::cluster
