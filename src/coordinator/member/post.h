// A member's letters: to and from the head, through rank 0, and to the other workers.
//
// A thread of its own keeps up the beats, since one turn of a guest can take any time.
#pragma once

#include <mutex>

#include "coordinator/crew/line.h"
#include "coordinator/member/mpi_world.h"
#include "core/cycle_counter.h"

namespace vgrid::crew {

/// The head has no more use for this member.
struct Dismissed {};

class Post {
 public:
  /// Only rank 0 uses the name of the head's Line.
  explicit Post(const std::string& line_name);

  void tell_head(Topic topic, std::string bytes = {});
  /// Throws Dismissed.
  Letter await_head();
  /// As in Peers, between the ranks from `first_rank` on. Throws Interrupted if the run has been halted.
  std::vector<std::string> exchange(int first_rank, std::vector<std::string> letters);

  /// Ends the process.
  [[noreturn]] void leave();

 private:
  void wait_until(const std::function<bool()>& holds);
  /// Returns whether anything came.
  bool poll();
  void take(Letter letter);
  void send_to_head(Topic topic, std::string bytes);
  void keep_beating();

  std::mutex mutex_;
  MpiWorld world_;
  std::optional<Line> line_;
  RealClock::time_point next_look_at_line_{};
  std::deque<Letter> from_head_;
  /// By rank.
  std::vector<std::deque<std::string>> rounds_;
  std::optional<std::string> dismissal_;
  int missed_pulses_ = 0;
};

}  // namespace vgrid::crew
