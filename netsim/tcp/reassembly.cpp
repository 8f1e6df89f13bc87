#include "netsim/tcp/reassembly.h"

#include <algorithm>

namespace vgrid::tcp {
namespace {

/// So many fit beside the timestamps.
constexpr std::size_t kMostSacks = 3;

}  // namespace

Range Reassembly::range_of(const Blocks::value_type& block) const {
  const Offset end = block.first + block.second.size();
  return {block.first, end == fin_ ? end + 1 : end};
}

// A block counts as being at its end too, where more would join it.
Reassembly::Blocks::iterator Reassembly::block_at(Offset offset) {
  const auto after = beyond_.upper_bound(offset);
  if (after == beyond_.begin()) return beyond_.end();
  const auto block = std::prev(after);
  return block->first + block->second.size() >= offset ? block : beyond_.end();
}

void Reassembly::extend(ByteRope& rope, Offset end, Offset start, const ByteRope& bytes) {
  if (start == end) {
    rope.append(bytes);
  } else {
    rope.append(bytes.part(end - start));
  }
}

Reassembly::Arrival Reassembly::add(Offset start, const ByteRope& bytes, bool has_fin) {
  const Offset data_end = start + bytes.size();
  const Offset end = data_end + (has_fin ? 1 : 0);
  if (start < next_) duplicate_ = {start, std::min(end, next_)};
  if (end <= next_ || data_end > fin_) return Arrival::duplicate;
  if (start > next_) {
    const Arrival arrival = add_beyond_gap(start, bytes, end);
    if (has_fin) fin_ = data_end;
    return arrival;
  }
  if (has_fin) fin_ = data_end;
  const bool had_gap = !beyond_.empty();
  extend(ready_, next_, start, bytes);
  next_ = data_end;
  for (; !beyond_.empty() && beyond_.begin()->first <= next_; beyond_.erase(beyond_.begin())) {
    const auto& [block_start, block] = *beyond_.begin();
    extend(ready_, next_, block_start, block);
    next_ = std::max(next_, block_start + block.size());
    bytes_beyond_ -= block.size();
  }
  if (next_ == fin_) ++next_;
  return had_gap ? Arrival::fills_gap : Arrival::in_order;
}

Reassembly::Arrival Reassembly::add_beyond_gap(Offset start, const ByteRope& bytes, Offset end) {
  auto block = block_at(start);
  Arrival arrival = Arrival::begins_block;
  if (block == beyond_.end()) {
    block = beyond_.emplace(start, ByteRope()).first;
  } else if (const Offset known = range_of(*block).end; start < known) {
    duplicate_ = {start, std::min(end, known)};
    arrival = Arrival::duplicate;
  } else if (block_at(recent_.front()) == block) {
    arrival = Arrival::extends_block;
  }
  auto& [block_start, rope] = *block;
  bytes_beyond_ -= rope.size();
  extend(rope, block_start + rope.size(), start, bytes);
  for (auto after = std::next(block); after != beyond_.end() && after->first <= block_start + rope.size();
       after = beyond_.erase(after)) {
    bytes_beyond_ -= after->second.size();
    extend(rope, block_start + rope.size(), after->first, after->second);
  }
  bytes_beyond_ += rope.size();

  std::erase_if(recent_, [&](Offset offset) { return offset < next_ || block_at(offset) == block; });
  recent_.insert(recent_.begin(), start);
  recent_.resize(std::min(recent_.size(), kMostSacks + 1));
  return arrival;
}

std::vector<Range> Reassembly::take_sacks() {
  std::vector<Range> sacks;
  if (duplicate_) sacks.push_back(*std::exchange(duplicate_, std::nullopt));
  for (const Offset offset : recent_) {
    const auto block = block_at(offset);
    if (block != beyond_.end() && sacks.size() < kMostSacks) sacks.push_back(range_of(*block));
  }
  return sacks;
}

}  // namespace vgrid::tcp
