#include "interpose/task/replay_log.h"

#include <fmt/format.h>

#include "core/errors.h"

namespace vgrid {

ReplayLog::ReplayLog(std::filesystem::path file, bool is_replay, std::function<std::string()> where)
    : file_(std::move(file)), where_(std::move(where)) {
  if (is_replay) reader_.emplace(file_);
}

void ReplayLog::report_difference(const std::string& difference) const {
  throw MachineError(fmt::format("the replay differs from the recorded run {}: {}", where_(), difference));
}

std::int64_t ReplayLog::exchange(std::int64_t number) {
  if (!reader_) {
    if (!is_abandoned_) append_number(unwritten_, number);
    return number;
  }
  const auto kept = reader_->next();
  if (!kept) report_difference("the host goes on, and its record has ended");
  return *kept;
}

template <class Number>
void ReplayLog::pass(Number& number) {
  number = static_cast<Number>(exchange(static_cast<std::int64_t>(number)));
}

void ReplayLog::pass(Duration& time, Duration unit) { time = exchange((time + unit / 2) / unit) * unit; }

template <class Item>
void ReplayLog::pass_size(std::vector<Item>& items) {
  constexpr std::uint64_t kMostItems = 1 << 20;
  const auto size = static_cast<std::uint64_t>(exchange(std::ssize(items)));
  if (size > kMostItems) report_difference("its record does not fit what the host does");
  items.resize(size);
}

void ReplayLog::pass(std::vector<busywait::LoopPoint::Value>& values) {
  pass_size(values);
  for (auto& [place, bits, mask] : values) {
    pass(place.at);
    pass(place.size);
    pass(place.is_memory);
    pass(bits);
    pass(mask);
  }
}

void ReplayLog::pass(RecordedTurn& turn) {
  enum Has : unsigned { charge = 1, rare_doubts = 2, breakpoint = 4, cut = 8, timings = 16 };
  constexpr Duration kUnitOfDoubt = 32ns;
  auto& [time, system, measured, doubts] = turn.charge;
  unsigned has = (time > 0s ? charge : 0U) | (doubts.spins + doubts.contention > 0s ? rare_doubts : 0U) |
                 (turn.ran_before_breakpoint ? breakpoint : 0U) | (turn.cut ? cut : 0U) |
                 (turn.timings.empty() ? 0U : timings);
  pass(has);
  pass(turn.ending);
  pass(turn.check);
  if (has & charge) {
    Duration rest = time - system - measured;
    for (Duration* part : {&system, &measured, &rest}) pass(*part);
    time = system + measured + rest;
    for (Duration* doubt : {&doubts.short_turns, &doubts.disturbance}) pass(*doubt, kUnitOfDoubt);
  }
  if (has & rare_doubts) {
    for (Duration* doubt : {&doubts.spins, &doubts.contention}) pass(*doubt, kUnitOfDoubt);
  }
  if (has & breakpoint) {
    turn.ran_before_breakpoint = turn.ran_before_breakpoint.value_or(0s);
    pass(*turn.ran_before_breakpoint, 1us);
  }
  if (has & cut) {
    auto& [point, ran, computed] = turn.cut ? *turn.cut : turn.cut.emplace(RecordedTurn::Cut{});
    pass(point.position);
    pass(point.steady);
    pass(point.written);
    pass(ran);
    pass(computed);
  }
  if (has & timings) pass_size(turn.timings);
  for (std::int64_t last = 0; std::int64_t & timing : turn.timings)
    last = timing = last + exchange(timing - last);
}

RecordedTurn ReplayLog::begin_turn() {
  RecordedTurn turn;
  if (reader_) pass(turn);
  turn_start_ = unwritten_.size();
  return turn;
}

void ReplayLog::end_turn(RecordedTurn& turn) {
  constexpr std::size_t kBlock = 1 << 16;
  if (reader_) return;
  const std::string during = unwritten_.substr(turn_start_);
  unwritten_.resize(turn_start_);
  pass(turn);
  unwritten_ += during;
  if (unwritten_.size() >= kBlock) flush();
}

void ReplayLog::flush() {
  if (!reader_) append_numbers(file_, std::exchange(unwritten_, {}));
}

}  // namespace vgrid
