#include "netsim/packet/fifo_egress.h"

#include <algorithm>

namespace vgrid::packet {
namespace {

constexpr Duration kLongestPromise = 1ms;

}  // namespace

void FifoEgress::set_fate(Slot& slot, Fate fate) {
  const auto change_in = [&](Fate counted) {
    return (fate == counted ? 1 : 0) - (slot.fate == counted ? 1 : 0);
  };
  more_waiting_ += change_in(Fate::waiting) * static_cast<double>(slot.part.size.count);
  more_drops_ += change_in(Fate::dropped);
  slot.fate = fate;
}

void FifoEgress::configure(BitRate rate, std::optional<Bytes> limit) {
  if (rate == rate_ && limit == limit_) return;
  forget_gone();
  rate_ = rate;
  limit_ = limit;
  if (limit) {
    plan(0);
  } else {
    for (Slot& slot : slots_) set_fate(slot, slot.fate == Fate::waiting ? Fate::dropped : slot.fate);
    slots_.clear();
    last_gone_ = {};
  }
  send_due();
}

void FifoEgress::forget_gone() {
  const Instant now = parts_.events.now();
  for (; !slots_.empty(); slots_.pop_front()) {
    Slot& first = slots_.front();
    if (first.fate == Fate::waiting || first.starts > now || first.part.at > now) return;
    first.train = nullptr;
    last_gone_ = first;
  }
}

Instant FifoEgress::enqueue(const Train::Ptr& train, bool is_own) {
  const Instant now = parts_.events.now();
  if (!limit_) {
    parts_.meter.add_drops(static_cast<double>(train->parts().size()));
    return now;
  }
  forget_gone();
  const auto arrival = [](const Slot& slot) { return slot.part.at; };
  const auto known = std::ssize(slots_);
  const bool is_last = slots_.empty() || slots_.back().part.at <= train->parts().front().at;
  const auto first =
      is_last ? known
              : std::ranges::upper_bound(slots_, train->parts().front().at, {}, arrival) - slots_.begin();
  for (const Train::Part& part : train->parts()) {
    slots_.push_back({train, part, is_own});
    more_waiting_ += static_cast<double>(part.size.count);
  }
  if (!is_last)
    std::ranges::inplace_merge(slots_.begin() + first, slots_.begin() + known, slots_.end(), {}, arrival);
  plan(first);
  const Instant leaves = slots_[first + train->parts().size() - 1].ends;
  // A flood would otherwise keep a slot for each packet that is dropped.
  if (train->parts().size() == 1 && slots_[first].fate == Fate::dropped) slots_.erase(slots_.begin() + first);
  send_due();
  return leaves;
}

void FifoEgress::plan(std::size_t first) {
  if (first == slots_.size()) return;
  const Instant now = parts_.events.now();
  // The first that is still in the queue when the one at `place` arrives.
  std::size_t head =
      std::partition_point(slots_.begin(), slots_.begin() + static_cast<std::ptrdiff_t>(first),
                           [at = slots_[first].part.at](const Slot& slot) { return slot.starts <= at; }) -
      slots_.begin();
  std::pair<Bytes, Duration> last_sending;
  for (std::size_t place = first; place < slots_.size(); ++place) {
    Slot& slot = slots_[place];
    const Slot& previous = before(place);
    const auto [index, size, at] = slot.part;
    while (head < place && slots_[head].starts <= at) ++head;
    if (slot.fate != Fate::promised && at >= now) {
      const std::uint64_t queued = previous.bytes_so_far - before(head).bytes_so_far;
      const bool fits = slot.is_own || queued == 0 || queued + size.count <= limit_->count;
      set_fate(slot, fits ? Fate::waiting : Fate::dropped);
    }
    if (slot.fate == Fate::dropped) {
      std::tie(slot.starts, slot.ends, slot.bytes_so_far) =
          std::tie(previous.starts, previous.ends, previous.bytes_so_far);
      continue;
    }
    if (last_sending.first != size) last_sending = {size, sending_time(rate_, size)};
    // If the link has become faster, nothing may overtake what was promised.
    const Instant promised = slot.fate == Fate::promised ? slot.ends : Instant{};
    slot.starts = std::max({previous.ends, at, now});
    slot.ends = std::max(later(slot.starts, last_sending.second), promised);
    slot.bytes_so_far = previous.bytes_so_far + size.count;
  }
}

void FifoEgress::send_due() {
  Instant next = kNever;
  for (auto slot = slots_.begin(); slot != slots_.end() && next == kNever; ++slot) {
    if (slot->fate != Fate::waiting) continue;
    if (slot->starts <= parts_.events.now()) {
      promise(slot - slots_.begin());
    } else {
      next = slot->starts;
    }
  }
  if (next != departure_.time()) {
    departure_.set(next, [this] {
      forget_gone();
      send_due();
    });
  }
  if (more_waiting_ != 0) parts_.meter.add_queued(std::exchange(more_waiting_, 0));
  if (more_drops_ != 0) parts_.meter.add_drops(std::exchange(more_drops_, 0));
}

void FifoEgress::promise(std::size_t first) {
  const Train::Ptr train = slots_[first].train;
  const Instant horizon = later(parts_.events.now(), kLongestPromise);
  Train::Parts leaving;
  leaving.reserve(train->parts().size());
  Duration busy{};
  for (auto slot = slots_.begin() + static_cast<std::ptrdiff_t>(first);
       slot != slots_.end() && slot->starts <= horizon; ++slot) {
    if (slot->train != train) continue;
    if (slot->fate == Fate::waiting) {
      set_fate(*slot, Fate::promised);
      leaving.push_back({slot->part.index, slot->part.size, slot->ends});
      busy += slot->ends - slot->starts;
    }
    if (slot->part.index == train->parts().back().index) break;
  }
  parts_.meter.add_sending(rate_, busy);
  parts_.sink(*train, std::move(leaving));
}

}  // namespace vgrid::packet
