#include "coordinator/member/post.h"

#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "core/interrupt.h"

namespace vgrid::crew {
namespace {

// A waiting member polls without a pause only for as long as a pause would cost. Then it sleeps for a small
// part of the time that it has waited, and so leaves its core to whoever shares it.
constexpr Duration kLongestSpin = 30us;
constexpr int kWaitPerNap = 16;
constexpr Duration kShortestNap = 10us;
constexpr Duration kLongestNap = 5ms;
constexpr Duration kLongestNapInTransfer = 200us;

constexpr int kMostMissedPulses = kMostMissedBeats + 5;

/// Also ends a guest's turn, and a wait in the kernel.
void interrupt_run() { kill(getpid(), SIGINT); }

}  // namespace

Post::Post(const std::string& line_name) : rounds_(world_.size()) {
  if (world_.rank() == 0) line_ = Line::call(line_name);
  std::thread([this] { keep_beating(); }).detach();
}

void Post::keep_beating() {
  for (;;) {
    std::this_thread::sleep_for(kBeatPeriod);
    const std::lock_guard lock(mutex_);
    send_to_head(Topic::beat, {});
    for (int rank = 1; line_ && rank < world_.size(); ++rank) world_.send({rank, Topic::pulse});
    poll();
    // The kernel ends the guests with their worker.
    if (!line_ && !dismissal_ && ++missed_pulses_ > kMostMissedPulses) _exit(3);
  }
}

void Post::send_to_head(Topic topic, std::string bytes) {
  Letter letter{0, topic, std::move(bytes)};
  if (line_) {
    line_->send(letter);
  } else {
    world_.send(std::move(letter));
  }
}

void Post::tell_head(Topic topic, std::string bytes) {
  const std::lock_guard lock(mutex_);
  send_to_head(topic, std::move(bytes));
  poll();
}

bool Post::poll() {
  bool came = false;
  for (Letter& letter : world_.poll()) {
    came = came || (letter.topic != Topic::beat && letter.topic != Topic::pulse);
    take(std::move(letter));
  }
  if (!line_ || RealClock::now() < next_look_at_line_) return came;
  next_look_at_line_ = RealClock::now() + kLongestNapInTransfer;
  while (auto letter = line_->receive()) {
    came = true;
    if (letter->rank == 0) {
      take(std::move(*letter));
    } else {
      world_.send(std::move(*letter));
    }
  }
  if (line_->is_closed() && !dismissal_) {
    for (int rank = 1; rank < world_.size(); ++rank) world_.send({rank, Topic::dismissal});
    take({0, Topic::dismissal});
  }
  return came;
}

void Post::take(Letter letter) {
  if (is_for_head(letter.topic)) {
    line_.value().send(letter);
  } else if (letter.topic == Topic::round) {
    rounds_[letter.rank].push_back(std::move(letter.bytes));
  } else if (letter.topic == Topic::pulse) {
    missed_pulses_ = 0;
  } else if (letter.topic == Topic::dismissal || letter.topic == Topic::halt) {
    if (letter.topic == Topic::dismissal) dismissal_ = std::move(letter.bytes);
    interrupt_run();
  } else {
    from_head_.push_back(std::move(letter));
  }
}

void Post::wait_until(const std::function<bool()>& holds) {
  std::unique_lock lock(mutex_);
  for (auto since = RealClock::now();;) {
    if (poll()) since = RealClock::now();
    if (holds()) return;
    const Duration waited = RealClock::now() - since;
    if (waited < kLongestSpin) continue;
    const Duration longest = world_.is_receiving() ? kLongestNapInTransfer : kLongestNap;
    lock.unlock();
    // Guests would inherit a lasting change of the timers' slack.
    prctl(PR_SET_TIMERSLACK, 1);
    std::this_thread::sleep_for(std::clamp(waited / kWaitPerNap, kShortestNap, longest));
    prctl(PR_SET_TIMERSLACK, 0);
    lock.lock();
  }
}

Letter Post::await_head() {
  Letter letter;
  wait_until([&] {
    if (dismissal_) throw Dismissed();
    if (from_head_.empty()) return false;
    letter = std::move(from_head_.front());
    from_head_.pop_front();
    return true;
  });
  return letter;
}

std::vector<std::string> Post::exchange(int first_rank, std::vector<std::string> letters) {
  std::vector<int> awaited;
  {
    const std::lock_guard lock(mutex_);
    for (int rank = first_rank; rank < world_.size(); ++rank) {
      if (rank != world_.rank())
        world_.send({awaited.emplace_back(rank), Topic::round, std::move(letters[rank - first_rank])});
    }
  }
  wait_until([&] {
    throw_if_interrupted();
    std::erase_if(awaited, [&](int rank) {
      if (rounds_[rank].empty()) return false;
      letters[rank - first_rank] = std::move(rounds_[rank].front());
      rounds_[rank].pop_front();
      return true;
    });
    // A long letter moves only while its sender polls.
    return awaited.empty() && !world_.is_sending(Topic::round);
  });
  return letters;
}

void Post::leave() {
  const auto deadline = RealClock::now() + 1s;
  wait_until([&] { return !world_.is_sending(Topic::dismissal) || RealClock::now() > deadline; });
  mutex_.lock();
  if (dismissal_ == kInOrder) MpiWorld::finish();
  _exit(0);
}

}  // namespace vgrid::crew
