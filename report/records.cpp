#include "report/records.h"

#include <algorithm>

namespace vgrid {
namespace {

constexpr std::size_t kMostRows = 20'000;
constexpr std::size_t kMostProcessSpans = 200'000;

/// Erases all but the `kMostRows` weightiest entries, and returns those, the weightiest first.
template <class Map, class Weigh>
auto keep_weightiest(Map& map, Weigh weigh) {
  std::vector<typename Map::iterator> entries;
  for (auto entry = map.begin(); entry != map.end(); ++entry) entries.push_back(entry);
  std::stable_sort(entries.begin(), entries.end(),
                   [&](auto first, auto second) { return weigh(first->second) > weigh(second->second); });
  for (; entries.size() > kMostRows; entries.pop_back()) map.erase(entries.back());
  return entries;
}

}  // namespace

std::size_t detail_for(const Experiment& experiment) {
  std::size_t instances = 1;
  for (const Task& task : experiment.tasks) instances += task.hosts.size() * task.count;
  return std::clamp<std::size_t>((1 << 16) / instances, 16, 512);
}

void Records::add(Measurement measurement) {
  std::visit([this](auto& record) { take(std::move(record)); }, measurement);
  if (std::max({processes.size(), connections.size(), blocks.size()}) > 2 * kMostRows ||
      process_spans_ > 2 * kMostProcessSpans)
    prune();
}

void Records::take(ProcessRecord record) {
  process_counts[record.host] = std::max(process_counts[record.host], record.number + 1);
  Process& process = processes[{record.host, record.number}];
  process_spans_ += record.activity.size() - process.record.activity.size();
  process.spent = totals(record.activity);
  process.record = std::move(record);
}

void Records::take(ConnectionRecord record) {
  connection_counts[record.host] = std::max(connection_counts[record.host], record.number + 1);
  connections[{record.host, record.number}] = record;
}

void Records::take(ProgramRecord record) {
  if (programs.size() < kMostRows) programs.insert(std::move(record));
}

Bytes Records::shared_bytes() const {
  Bytes sum;
  for (const auto& [host, record] : hosts) sum.count += record.shared_bytes.count;
  return sum;
}

void Records::prune() {
  keep_weightiest(connections,
                  [](const ConnectionRecord& one) { return one.sent.count + one.received.count; });
  keep_weightiest(blocks, [](const BlockRecord& one) { return one.packets; });
  process_spans_ = 0;
  const auto length = [](const Process& one) { return one.record.end.value_or(kNever) - one.record.start; };
  for (const auto& entry : keep_weightiest(processes, length)) {
    Spans& activity = entry->second.record.activity;
    if (process_spans_ + activity.size() > kMostProcessSpans) activity = Spans();
    process_spans_ += activity.size();
  }
}

}  // namespace vgrid
