#include "interpose/busywait/parked_loop.h"

#include <algorithm>
#include <cmath>

#include "interpose/trace/registers.h"

namespace vgrid::busywait {
namespace {

/// Below the red zone, the stack holds nothing.
bool is_dead(const Period& period, const Place& place) {
  constexpr std::uint64_t kOneFrame = 1024;
  return period.stack_top - kRedZone - place.at - 1 < kOneFrame;
}

}  // namespace

ParkedLoop::ParkedLoop(std::shared_ptr<Loop> loop, MemoryCache& memory) : loop_(std::move(loop)) {
  const Period& period = loop_->period();
  std::vector<MemoryWord> words;
  for (const Period::Access& access : period.memory)
    words.push_back({access.address, access.used, memory.word(access.address)});
  memory_ = WatchedMemory(std::move(words));
  has_results_in_memory_ = std::ranges::any_of(period.outputs, [&](const Period::Output& output) {
    return output.place.is_memory && output.value.term && !is_dead(period, output.place);
  });
}

bool ParkedLoop::has_new_input(const GuestMemory& guest) const {
  return std::ranges::any_of(memory_.changes(guest), [&](std::uint64_t address) {
    return std::ranges::lower_bound(loop_->period().memory, address, {}, &Period::Access::address)->steady !=
           0;
  });
}

bool ParkedLoop::blocks(const ParkedLoop& other) const {
  if (!loop_ || !other.loop_) return false;
  const std::vector<Period::Access>& theirs = other.loop_->period().memory;
  return std::ranges::any_of(loop_->period().memory, [&](const Period::Access& access) {
    if (!access.is_transient) return false;
    const auto same = std::ranges::lower_bound(theirs, access.address, {}, &Period::Access::address);
    return same != theirs.end() && same->address == access.address && !same->is_transient &&
           (same->steady & access.used) != 0;
  });
}

// Most waits are short, so the proof is carried only a few times as far as the wait has lasted.
Instant ParkedLoop::extend(Instant now) {
  constexpr Duration kFirstStretch = 1ms;
  constexpr Duration kLeastGain = 20us;
  if (!loop_) return kNever;
  const Duration waited = std::max(now - loop_->start(), 0ns);
  if (waited > 0s && loop_->prove_endless()) return kNever;
  loop_->prove(loop_->periods_in(std::max(kFirstStretch, 4 * waited)) + 2);
  if (loop_->is_endless()) return kNever;
  const Instant end =
      later(loop_->start(),
            Duration(std::llround(std::ceil(loop_->length() * static_cast<double>(loop_->proved())))));
  return waited > 0s && !loop_->is_bounded() && end - now < kLeastGain ? now : end;
}

Duration ParkedLoop::lag_at_end() const {
  const bool has_lag = has_known_end() && !naps() && loop_->period().clock_readings > 1;
  return has_lag ? Duration(std::llround(loop_->length())) : 0s;
}

Instant ParkedLoop::next_look(Instant now) const {
  if (!naps()) return now;
  const double iteration = loop_->length() / loop_->period().iterations;
  const double iterations = std::ceil(static_cast<double>((now - loop_->start()).count()) / iteration);
  return loop_->start() + Duration(std::llround(std::ceil(iterations * iteration)));
}

Loop::Progress ParkedLoop::progress(Instant now, double work) const {
  if (!loop_ || now <= loop_->start()) return {};
  const std::uint64_t by_clock = std::min(loop_->periods_in(now - loop_->start()), loop_->proved());
  if (naps() || by_clock == 0) return {by_clock, by_clock};
  const auto by_work = static_cast<std::uint64_t>(std::max(work + 1, 0.0) / loop_->cost());
  return {std::min(by_work, loop_->proved()), by_clock};
}

std::vector<std::uint64_t> ParkedLoop::written_blocks() const {
  std::vector<std::uint64_t> blocks;
  for (const Period::Output& output : loop_->period().outputs) {
    const std::uint64_t block = output.place.at - output.place.at % MemoryCache::kBlockSize;
    if (output.place.is_memory && std::ranges::count(blocks, block) == 0) blocks.push_back(block);
  }
  return blocks;
}

// Another thread may have written to the same place. Its value stands, unless both add to it atomically.
void ParkedLoop::catch_up(Loop::Progress progress, MemoryCache& memory, Context* context) {
  if (progress.by_work == 0) return;
  const std::vector<std::uint64_t> values = loop_->outputs_after(progress);
  std::vector<MemoryWord> writes;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Period::Output& output = loop_->period().outputs[i];
    const auto& [at, size, is_memory] = output.place;
    if (!is_memory && context) context->set(at, values[i]);
    if (!is_memory || (!context && !output.value.term)) continue;
    MemoryWord& known = *memory_.find(at - at % 8);
    const std::uint64_t shift = 8 * (at % 8);
    const std::uint64_t mask = cut(~0ULL, size) << shift;
    const std::uint64_t own = values[i] << shift & mask;
    if (own == (known.bits & mask)) continue;
    const std::uint64_t foreign = (memory.word(known.address) & mask) - (known.bits & mask);
    if (foreign != 0 && !output.is_atomic) continue;
    writes.push_back({known.address, mask, own + foreign});
    known.bits = (known.bits & ~mask) | own;
  }
  memory.write(std::move(writes));
}

}  // namespace vgrid::busywait
