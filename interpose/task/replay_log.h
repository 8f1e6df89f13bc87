// All that a host's run takes from the real machine, in order. A recorded run writes it, and a replay reads
// it back in place of the machine, and checks that it is still doing the same. docs/replay.md has the format.
#pragma once

#include <functional>

#include "core/number_stream.h"
#include "interpose/busywait/loop_point.h"
#include "interpose/cpu/accounting.h"

namespace vgrid {

struct RecordedTurn {
  /// It was stopped in a waiting loop, and then inspected with these.
  struct Cut {
    busywait::LoopPoint point;
    Duration ran;
    Duration computed;
  };

  /// The number of the call at which it ended, or else a negative number for how it did.
  int ending = 0;
  /// A few bits of a hash of the thread, the time and that call.
  int check = 0;
  Charge charge;
  std::optional<Duration> ran_before_breakpoint;
  std::optional<Cut> cut;
  /// What the fast path has read of the CPU clock.
  std::vector<std::int64_t> timings;
};

class ReplayLog {
 public:
  /// `where` gives the time and the host, for messages.
  ReplayLog(std::filesystem::path file, bool is_replay, std::function<std::string()> where);

  bool is_replay() const { return reader_.has_value(); }
  /// Keeps a number and returns it. A replay gets the one that was kept.
  std::int64_t exchange(std::int64_t number);
  /// Keeps a hash. Returns false if a replay has another.
  bool agrees(std::uint64_t hash) { return exchange(hash >> 34) == static_cast<std::int64_t>(hash >> 34); }
  /// In a replay, returns what the turn is to be.
  RecordedTurn begin_turn();
  void end_turn(RecordedTurn& turn);
  /// The run cannot be replayed, so its turns may end with their slices again.
  void abandon() { is_abandoned_ = true; }
  bool is_abandoned() const { return is_abandoned_; }
  /// Throws MachineError.
  [[noreturn]] void report_difference(const std::string& difference) const;
  void flush();

 private:
  template <class Number>
  void pass(Number& number);
  void pass(Duration& time, Duration unit = 1ns);
  void pass(std::vector<busywait::LoopPoint::Value>& values);
  template <class Item>
  void pass_size(std::vector<Item>& items);
  void pass(RecordedTurn& turn);

  std::filesystem::path file_;
  std::function<std::string()> where_;
  std::optional<NumberReader> reader_;
  bool is_abandoned_ = false;
  std::string unwritten_;
  /// Where in that the present turn began. A replay needs the turn before the numbers that came during it.
  std::size_t turn_start_ = 0;
};

}  // namespace vgrid
